//! Runs stages on an OpenCL device, in the way that a strategy says.

mod binary_cache;
mod inlet;
#[cfg(test)]
mod kernel_checks;
mod outlet;
mod programs;
mod rig;
mod supply;
mod task;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::cl::{Context, Device};
use super::error::EngineError;
use super::pipeline::Pipeline;
use super::strategy::{ContextLife, Strategy, SyncMode};
use crate::ops::Stage;
use crate::ops::plan::{Plan, Target};
use crate::picture::{Layout, Picture, View};
use crate::record::{DeviceKind, SiteId};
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

    /// Releases the programs and the context.
    pub fn clear(&self) {
        self.programs.take();
        self.context.take();
    }
}

/// A stage with its plan for this device.
struct Planned {
    label: String,
    site: SiteId,
    input: Layout,
    output: Layout,
    plan: Plan,
}

/// Everything that a rig is built from.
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
}

impl DevicePipeline {
    /// Makes no OpenCL object: set-up belongs to the first frame.
    pub fn new(
        workshop: &Rc<Workshop>,
        strategy: Strategy,
        input: Layout,
        stages: &[Stage],
        preloaded: &[Arc<Picture>],
    ) -> Result<Self, EngineError> {
        let Device { info, recorder, .. } = &*workshop.device;
        let target = Target {
            is_gpu: info.kind == DeviceKind::Gpu,
            max_work_group: info.max_work_group.unwrap_or(1) as usize,
            local: strategy.local,
        };
        let plan = |stage: &Stage| {
            let (label, plan) = (stage.label.clone(), stage.plan(&target));
            let bytes =
                plan.scratch.iter().copied().fold(stage.input.bytes().max(stage.output.bytes()), usize::max)
                    as u64;
            if let Some(most) = info.max_allocation_bytes.filter(|&most| bytes > most) {
                return Err(EngineError::TooLarge { op: label, bytes, most });
            }
            Ok(Rc::new(Planned {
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
            stages: stages.iter().map(plan).collect::<Result<_, _>>()?,
            preloaded: preloaded.iter().filter(|picture| picture.layout == input).cloned().collect(),
            upload_site: recorder.site_named("upload"),
            download_site: recorder.site_named("download"),
        };
        if strategy.context == ContextLife::PerFrame {
            workshop.clear();
        }
        Ok(Self { rig: None, blueprint: Rc::new(blueprint) })
    }
}

impl Pipeline for DevicePipeline {
    fn depth(&self) -> usize {
        self.blueprint.depth()
    }

    fn submit(&mut self, input: &Arc<Picture>) -> Result<(), EngineError> {
        let rig = match &mut self.rig {
            Some(rig) => rig,
            none => none.insert(Rig::new(&self.blueprint)?),
        };
        rig.submit(input)
    }

    fn retire(&mut self, deliver: &mut dyn FnMut(View)) -> Result<(), EngineError> {
        self.rig.as_mut().map_or(Ok(()), |rig| rig.retire(deliver))?;
        if self.blueprint.strategy.context == ContextLife::PerFrame {
            self.rig = None;
            self.blueprint.workshop.clear();
        }
        Ok(())
    }

    fn settle(&mut self) -> Result<(), EngineError> {
        self.rig.as_ref().map_or(Ok(()), |rig| Ok(rig.queues.settle()?))
    }
}
