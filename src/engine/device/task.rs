//! Carries out one stage's plan: its buffers, its kernel objects and its launches.

use std::rc::Rc;

use opencl3::error_codes::{CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE};
use smallvec::SmallVec;

use super::supply::{Queues, Supply};
use super::{Blueprint, Planned};
use crate::engine::cl::{Binding, Buffer, ClError, Context, Kernel, Program};
use crate::engine::error::EngineError;
use crate::engine::strategy::ObjectLife;
use crate::ops::plan::{Arg, Launch, Slot, Step};
use crate::record::HostBacking;

pub struct Task {
    pub stage: Rc<Planned>,
    keeps_kernels: bool,
    /// A kernel object for each step that has made one and may keep it.
    kernels: Vec<Option<Kernel>>,
    program: Option<Rc<Program>>,
    /// None if the stage passes its input on.
    output: Option<Supply>,
    scratch: Vec<Supply>,
    /// None if they are made for every use.
    constants: Option<Vec<Rc<Buffer>>>,
}

impl Task {
    /// `downloaded` says that the stage's output goes to the host, which then needs one per frame in flight.
    pub fn new(
        blueprint: &Blueprint,
        context: &Context,
        stage: &Rc<Planned>,
        downloaded: bool,
    ) -> Result<Self, ClError> {
        let (strategy, plan) = (blueprint.strategy, &stage.plan);
        let supply = |count, bytes, backing| Supply::new(context, strategy.buffers, count, bytes, backing);
        let output = match (plan.passes_input_on, downloaded) {
            (true, _) => None,
            (false, true) => {
                Some(supply(blueprint.depth(), stage.output.bytes(), strategy.transfer.backing())?)
            }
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
            constants: (strategy.buffers == ObjectLife::Once)
                .then(|| constants(context, stage))
                .transpose()?,
        })
    }

    /// A new program needs new kernel objects.
    pub fn set_program(&mut self, program: Option<Rc<Program>>) {
        self.kernels.fill_with(|| None);
        self.program = program;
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
        let fresh = if self.constants.is_none() { constants(context, &self.stage)? } else { Vec::new() };
        let buffer = |slot| -> &Buffer {
            match slot {
                Slot::Input => &input,
                Slot::Output => &output,
                Slot::Scratch(n) => &scratch[n],
                Slot::Constant(n) => &self.constants.as_ref().unwrap_or(&fresh)[n],
            }
        };
        for (step, kept) in self.stage.plan.steps.iter().zip(&mut self.kernels) {
            match step {
                Step::Clear { buffer: slot, bytes } => queues.kernels.fill(buffer(*slot), *bytes, 0)?,
                Step::Launch(launch) => {
                    let program = self.program.as_ref().expect("a stage with launches has a program");
                    let kernel = match kept {
                        Some(kernel) => kernel,
                        None => kept.insert(Kernel::new(program, &launch.kernel)?),
                    };
                    let arguments: SmallVec<[_; 8]> =
                        launch.args.iter().map(|arg| binding(arg, buffer)).collect();
                    queues
                        .kernels
                        .launch(kernel, &arguments, launch.shape)
                        .map_err(|error| explain(error, launch, context))?;
                    kept.take_if(|_| !self.keeps_kernels);
                }
            }
        }
        Ok(output)
    }
}

fn constants(context: &Context, stage: &Planned) -> Result<Vec<Rc<Buffer>>, ClError> {
    stage.plan.constants.iter().map(|data| Buffer::constant(context, data)).collect()
}

fn binding<'a>(arg: &'a Arg, buffer: impl Fn(Slot) -> &'a Buffer) -> Binding<'a> {
    match arg {
        Arg::Buffer(slot) => Binding::Buffer {
            buffer: buffer(*slot),
            written: matches!(slot, Slot::Output | Slot::Scratch(_)),
        },
        Arg::Int(value) => Binding::Value(bytemuck::bytes_of(value)),
        Arg::Float(value) => Binding::Value(bytemuck::bytes_of(value)),
    }
}

fn explain(error: ClError, launch: &Launch, context: &Context) -> EngineError {
    match (error.status, launch.shape.local) {
        (CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE, Some(size)) => EngineError::LocalSize {
            kernel: launch.kernel.clone(),
            size,
            most: context.device.info.max_work_group,
        },
        _ => error.into(),
    }
}
