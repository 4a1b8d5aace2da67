//! Runs stages on an OpenCL device, in the way that a strategy says.

mod binary_cache;
mod causes;
mod inlet;
#[cfg(test)]
mod kernel_checks;
mod outlet;
mod programs;
mod rig;
mod supply;
mod task;
mod threaded_copy;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::cl::{Context, Device};
use super::error::EngineError;
use super::pipeline::Pipeline;
use super::strategy::{ContextLife, Strategy, SyncMode};
use super::tuned::TuningKey;
use super::worker::Launches;
use crate::ops::Stage;
use crate::ops::plan::{LocalSize, Plan, Target};
use crate::picture::{Format, Layout, Picture, View};
use crate::record::{DeviceKind, Level, SiteId};
use programs::Programs;
use rig::Rig;

/// Frames in flight when pipelined: one each in upload, kernels and download.
const PIPELINE_DEPTH: usize = 3;

/// What outlives a change of settings on one device, so that turning a knob rebuilds only what it must.
pub struct Workshop {
    pub device: Rc<Device>,
    programs: RefCell<Programs>,
    context: RefCell<Option<Rc<Context>>>,
}

impl Workshop {
    pub fn new(device: &Rc<Device>) -> Rc<Self> {
        Rc::new(Self { device: device.clone(), programs: RefCell::default(), context: RefCell::default() })
    }

    fn context(&self) -> Result<Rc<Context>, EngineError> {
        let mut context = self.context.borrow_mut();
        let made = context.take().map_or_else(|| Context::new(&self.device), Ok)?;
        Ok(context.insert(made).clone())
    }

    /// With `local=auto`, uses the size that the tuner has found, unless it does not suit these frames.
    fn plan(&self, stage: &Stage, target: Target) -> Result<Plan, EngineError> {
        let (plan, recorder) = (stage.plan(&target)?, &self.device.recorder);
        if let Some(own) = &plan.own {
            recorder.note(Level::Info, format!("The kernel `{}` gets {}.", own.kernel, own.bindings));
            own.remarks.iter().for_each(|remark| recorder.note(Level::Warning, remark.clone()));
        }
        let tuned =
            (target.local == LocalSize::Auto).then(|| TuningKey::new(&self.device.info, &plan).recall());
        let Some(local) = tuned.flatten() else { return Ok(plan) };
        let tuned = stage.plan(&Target { local, ..target }).ok().filter(|tuned| *tuned != plan);
        if tuned.is_some() {
            recorder.note(
                Level::Info,
                format!("`{}` uses its tuned work-group size, {}.", stage.label, local.text()),
            );
        }
        Ok(tuned.unwrap_or(plan))
    }

    /// Releases the programs and the context.
    pub fn clear(&self) {
        self.programs.take();
        self.context.take();
    }
}

/// A stage with its plan for this device.
#[derive(Clone)]
struct Planned {
    label: String,
    site: SiteId,
    input: Layout,
    output: Layout,
    plan: Plan,
}

/// Everything that a rig is built from.
#[derive(Clone)]
struct Blueprint {
    workshop: Rc<Workshop>,
    /// As in effect on this device.
    strategy: Strategy,
    input: Layout,
    stages: Vec<Rc<Planned>>,
    preloaded: Vec<Arc<Picture>>,
    upload_site: SiteId,
    download_site: SiteId,
}

impl Blueprint {
    fn depth(&self) -> usize {
        if self.strategy.sync == SyncMode::Pipelined { PIPELINE_DEPTH } else { 1 }
    }
}

pub struct DevicePipeline {
    rig: Option<Rig>,
    blueprint: Rc<Blueprint>,
    /// What each plan was made from, until the first frame has held them against their kernels' limits.
    unchecked: Vec<(Stage, Target)>,
}

impl DevicePipeline {
    /// Makes no OpenCL object: set-up belongs to the first frame. `trial` is the last stage's work-group
    /// size.
    pub fn new(
        workshop: &Rc<Workshop>,
        strategy: Strategy,
        input: Layout,
        stages: &[Stage],
        preloaded: &[Arc<Picture>],
        trial: Option<LocalSize>,
    ) -> Result<Self, EngineError> {
        let Device { info, recorder, abilities, .. } = &*workshop.device;
        let target = Target {
            is_gpu: info.kind == DeviceKind::Gpu,
            max_work_group: info.max_work_group.unwrap_or(1) as usize,
            max_sides: abilities.max_sides,
            local: strategy.local,
        };
        let mut unchecked: Vec<_> = stages.iter().map(|stage| (stage.clone(), target)).collect();
        if let Some(((_, last), trial)) = unchecked.last_mut().zip(trial) {
            last.local = trial;
        }
        let plan = |(stage, target): &(Stage, Target)| {
            let (label, plan) = (stage.label.clone(), workshop.plan(stage, *target)?);
            causes::check_memory(&plan, info)?;
            Ok::<_, EngineError>(Rc::new(Planned {
                site: recorder.site_named(&label),
                label,
                input: stage.input,
                output: stage.output,
                plan,
            }))
        };
        let blueprint = Blueprint {
            workshop: workshop.clone(),
            strategy,
            input,
            stages: unchecked.iter().map(plan).collect::<Result<_, _>>()?,
            preloaded: preloaded.iter().filter(|picture| picture.layout == input).cloned().collect(),
            upload_site: recorder.site_named("upload"),
            download_site: recorder.site_named("download"),
        };
        causes::check_room(&blueprint)?;
        if strategy.context == ContextLife::PerFrame {
            workshop.clear();
        }
        Ok(Self { rig: None, blueprint: Rc::new(blueprint), unchecked })
    }

    /// With its programs built for the next frame.
    fn prepared_rig(&mut self) -> Result<Rig, EngineError> {
        let mut rig = self.rig.take().map_or_else(|| Rig::new(&self.blueprint), Ok)?;
        rig.prepare_programs()?;
        Ok(rig)
    }

    /// Only a built kernel says how large its groups may be. Plans anew each stage whose own choice was too large, and
    /// returns whether there was one.
    fn shrink_groups(&mut self, rig: &mut Rig) -> Result<bool, EngineError> {
        let (mut blueprint, mut has_shrunk) = (Blueprint::clone(&self.blueprint), false);
        let limits = std::mem::take(&mut self.unchecked).into_iter().zip(rig.exceeded_limits()?);
        for (planned, ((stage, target), limit)) in blueprint.stages.iter_mut().zip(limits) {
            let Some(max_work_group) = limit else { continue };
            // A size that was given or tuned stays: NVIDIA runs larger groups than it admits to.
            if stage.plan(&target)? != planned.plan {
                continue;
            }
            let plan = stage.plan(&Target { max_work_group, ..target })?;
            if plan != planned.plan {
                Rc::make_mut(planned).plan = plan;
                has_shrunk = true;
            }
        }
        if has_shrunk {
            self.blueprint = Rc::new(blueprint);
        }
        Ok(has_shrunk)
    }
}

impl Pipeline for DevicePipeline {
    fn depth(&self) -> usize {
        self.blueprint.depth()
    }

    fn submit(&mut self, input: &Arc<Picture>) -> Result<(), EngineError> {
        let mut rig = self.prepared_rig()?;
        if !self.unchecked.is_empty() && self.shrink_groups(&mut rig)? {
            drop(rig);
            rig = self.prepared_rig()?;
        }
        self.rig.insert(rig).submit(input)
    }

    fn retire(&mut self, deliver: &mut dyn FnMut(View)) -> Result<(), EngineError> {
        self.rig.as_mut().map_or(Ok(()), |rig| rig.retire(deliver))?;
        if self.blueprint.strategy.context == ContextLife::PerFrame {
            self.rig = None;
            self.blueprint.workshop.clear();
        }
        Ok(())
    }

    fn last_launches(&self) -> Option<Launches> {
        let task = self.rig.as_ref()?.last_task()?;
        let Planned { input, output, plan, .. } = &*task.stage;
        let written = if output.format == Format::Points { 0 } else { output.bytes() };
        let moved_bytes = plan.own.as_ref().map_or(input.bytes() + written, |own| own.moved_bytes);
        Some(Launches {
            key: TuningKey::new(&self.blueprint.workshop.device.info, plan),
            moved_bytes: if plan.passes_input_on { 0 } else { moved_bytes as u64 },
            kernels: task.launched(),
        })
    }

    fn settle(&mut self) -> Result<(), EngineError> {
        self.rig.as_ref().map_or(Ok(()), |rig| Ok(rig.queues.settle()?))
    }
}
