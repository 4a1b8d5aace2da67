//! Carries out one stage's plan: its buffers, its kernel objects and its launches.

use std::rc::Rc;

use smallvec::SmallVec;

use super::supply::{BufferRing, Queues};
use super::{ChainPlan, Planned, causes};
use crate::engine::cl::{Binding, Buffer, ClError, Context, Kernel, Program, Sampler};
use crate::engine::error::EngineError;
use crate::engine::strategy::ObjectLife;
use crate::engine::worker::Launched;
use crate::ops::plan::{Arg, Plan, Slot, Step};
use crate::record::HostBacking;

pub struct StageRunner {
    pub stage: Rc<Planned>,
    keeps_kernels: bool,
    /// A kernel object for each step that has made one and may keep it.
    kernels: Vec<Option<Kernel>>,
    program: Option<Rc<Program>>,
    /// None if the stage passes its input on.
    output: Option<BufferRing>,
    scratch: Vec<BufferRing>,
    /// None if they are made for every use.
    fixed: Option<FixedArguments>,
}

impl StageRunner {
    /// `downloaded` says that the stage's output goes to the host, which then needs one per frame in flight.
    pub fn new(
        chain: &ChainPlan,
        context: &Context,
        stage: &Rc<Planned>,
        downloaded: bool,
    ) -> Result<Self, ClError> {
        let (strategy, plan) = (chain.strategy, &stage.plan);
        let supply =
            |count, bytes, backing| BufferRing::new(context, strategy.buffers, count, bytes, backing);
        let output = match (plan.passes_input_on, downloaded) {
            (true, _) => None,
            (false, true) => Some(supply(chain.depth(), stage.output.bytes(), strategy.transfer.backing())?),
            (false, false) => Some(supply(1, stage.output.bytes(), HostBacking::None)?),
        };
        Ok(Self {
            stage: stage.clone(),
            keeps_kernels: strategy.kernel == ObjectLife::Once,
            kernels: plan.steps.iter().map(|_| None).collect(),
            program: None,
            output,
            scratch: plan
                .scratch
                .iter()
                .map(|&bytes| supply(1, bytes, HostBacking::None))
                .collect::<Result<_, _>>()?,
            fixed: (strategy.buffers == ObjectLife::Once)
                .then(|| FixedArguments::new(context, plan))
                .transpose()?,
        })
    }

    /// A new program needs new kernel objects.
    pub fn set_program(&mut self, program: Option<Rc<Program>>) {
        self.kernels.fill_with(|| None);
        self.program = program;
    }

    /// The least of its kernels' own limits on a work-group that a launch exceeds. The kernel objects that it takes
    /// to ask are those of the next launches.
    pub fn exceeded_limit(&mut self) -> Result<Option<usize>, ClError> {
        let mut exceeded = Vec::new();
        for (step, kept) in self.stage.plan.steps.iter().zip(&mut self.kernels) {
            if let (Step::Launch(launch), Some(program)) = (step, &self.program)
                && let Some([x, y]) = launch.shape.local
            {
                let most = kept.insert(Kernel::new(program, &launch.kernel)?).most_group();
                exceeded.extend(most.filter(|&most| x * y > most));
            }
        }
        Ok(exceeded.into_iter().min())
    }

    /// The op's own kernels among those that have been launched and kept.
    pub fn launched(&self) -> Vec<Launched> {
        let plan = &self.stage.plan;
        let describe = |(step, kernel): (&Step, &Option<Kernel>)| match (step, kernel) {
            (Step::Launch(launch), Some(kernel))
                if plan.own.as_ref().is_none_or(|own| own.kernel == launch.kernel) =>
            {
                Some(Launched {
                    name: launch.kernel.clone(),
                    global: launch.shape.global,
                    local: launch.shape.local,
                    limits: kernel.limits(),
                })
            }
            _ => None,
        };
        plan.steps.iter().zip(&self.kernels).filter_map(describe).collect()
    }

    /// Queues the stage's commands, and returns the buffer that will hold its result.
    pub fn run(
        &mut self,
        queues: &Queues,
        turn: usize,
        input: Rc<Buffer>,
    ) -> Result<Rc<Buffer>, EngineError> {
        let context = &queues.context;
        let output = self.output.as_ref().map_or(Ok(input.clone()), |supply| supply.get(context, turn))?;
        let scratch: SmallVec<[_; 4]> =
            self.scratch.iter().map(|supply| supply.get(context, turn)).collect::<Result<_, _>>()?;
        let (plan, mut fresh) = (&self.stage.plan, None);
        let fixed = match &self.fixed {
            Some(kept) => kept,
            None => &*fresh.insert(FixedArguments::new(context, plan)?),
        };
        let buffer = |slot| -> &Buffer {
            match slot {
                Slot::Input => &input,
                Slot::Output => &output,
                Slot::Scratch(n) => &scratch[n],
                Slot::Constant(n) => &fixed.constants[n],
                Slot::Image(n) => &fixed.images[n],
            }
        };
        for (step, kept) in self.stage.plan.steps.iter().zip(&mut self.kernels) {
            match step {
                Step::Fill { buffer: slot, bytes, value } => {
                    queues.kernels.fill(buffer(*slot), *bytes, *value)?
                }
                Step::Copy { from, to, bytes } => queues.kernels.copy(buffer(*from), buffer(*to), *bytes)?,
                Step::Launch(launch) => {
                    let program = self.program.as_ref().expect("a stage with launches has a program");
                    let kernel = match kept {
                        Some(kernel) => kernel,
                        None => kept.insert(Kernel::new(program, &launch.kernel)?),
                    };
                    if let Some(own) =
                        plan.own.as_ref().filter(|own| turn == 0 && own.kernel == launch.kernel)
                    {
                        causes::check_kernel(own, launch, &kernel.limits(), &context.device.info)?;
                    }
                    let arguments: SmallVec<[_; 8]> =
                        launch.args.iter().map(|arg| fixed.binding(plan, arg, buffer)).collect();
                    queues
                        .kernels
                        .launch(kernel, &arguments, launch.shape)
                        .map_err(|error| causes::explain(error, plan, launch, kernel, &context.device))?;
                    kept.take_if(|_| !self.keeps_kernels);
                }
            }
        }
        Ok(output)
    }
}

/// A plan's tables, images and samplers.
struct FixedArguments {
    constants: Vec<Rc<Buffer>>,
    images: Vec<Rc<Buffer>>,
    samplers: Vec<Sampler>,
}

impl FixedArguments {
    fn new(context: &Context, plan: &Plan) -> Result<Self, ClError> {
        let sampler = |arg: &Arg| {
            if let Arg::Sampler(sampling) = arg { Some(Sampler::new(context, *sampling)) } else { None }
        };
        Ok(Self {
            constants: plan
                .constants
                .iter()
                .map(|data| Buffer::constant(context, data))
                .collect::<Result<_, _>>()?,
            images: plan
                .images
                .iter()
                .map(|&image| Buffer::image(context, image))
                .collect::<Result<_, _>>()?,
            samplers: plan
                .launches()
                .flat_map(|launch| &launch.args)
                .filter_map(sampler)
                .collect::<Result<_, _>>()?,
        })
    }

    fn binding<'a>(
        &'a self,
        plan: &'a Plan,
        arg: &'a Arg,
        buffer: impl Fn(Slot) -> &'a Buffer,
    ) -> Binding<'a> {
        match arg {
            Arg::Buffer(slot) => {
                let is_filled_by_copy =
                    |step: &Step| matches!(step, Step::Copy { to: to @ Slot::Image(_), .. } if to == slot);
                let written = !matches!(slot, Slot::Input | Slot::Constant(_))
                    && !plan.steps.iter().any(is_filled_by_copy);
                Binding::Buffer { buffer: buffer(*slot), written }
            }
            Arg::Int(value) => Binding::Value(bytemuck::bytes_of(value)),
            Arg::Float(value) => Binding::Value(bytemuck::bytes_of(value)),
            Arg::Value(n) => Binding::Value(&plan.values[*n]),
            Arg::Local(bytes) => Binding::Local(*bytes),
            Arg::Sampler(wanted) => Binding::Sampler(
                self.samplers.iter().find(|sampler| sampler.sampling == *wanted).expect("each was made"),
            ),
        }
    }
}
