//! Runs stages on an OpenCL device, in the way that a strategy says.

mod binary_cache;
mod causes;
mod downloader;
#[cfg(test)]
mod kernel_checks;
mod programs;
mod runner;
mod supply;
mod task;
mod threaded_copy;
mod uploader;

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
use runner::ChainRunner;

/// Frames in flight when pipelined: one each in upload, kernels and download.
const PIPELINE_DEPTH: usize = 3;

/// What outlives a change of settings on one device, so that turning a knob rebuilds only what it must.
pub struct DeviceCache {
    pub device: Rc<Device>,
    programs: RefCell<Programs>,
    context: RefCell<Option<Rc<Context>>>,
}

impl DeviceCache {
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
            for remark in &own.remarks {
                recorder.note(Level::Warning, remark.clone());
            }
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

/// Everything that a runner is built from.
#[derive(Clone)]
struct ChainPlan {
    cache: Rc<DeviceCache>,
    /// As in effect on this device.
    strategy: Strategy,
    input: Layout,
    stages: Vec<Rc<Planned>>,
    preloaded: Vec<Arc<Picture>>,
    upload_site: SiteId,
    download_site: SiteId,
}

impl ChainPlan {
    fn depth(&self) -> usize {
        if self.strategy.sync == SyncMode::Pipelined { PIPELINE_DEPTH } else { 1 }
    }
}

pub struct DevicePipeline {
    runner: Option<ChainRunner>,
    chain: Rc<ChainPlan>,
    /// What each plan was made from, until the first frame has held them against their kernels' limits.
    unchecked: Vec<(Stage, Target)>,
}

impl DevicePipeline {
    /// Makes no OpenCL object: set-up belongs to the first frame. `trial` is the last stage's work-group
    /// size.
    pub fn new(
        cache: &Rc<DeviceCache>,
        strategy: Strategy,
        input: Layout,
        stages: &[Stage],
        preloaded: &[Arc<Picture>],
        trial: Option<LocalSize>,
    ) -> Result<Self, EngineError> {
        let Device { info, recorder, abilities, .. } = &*cache.device;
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
            let (label, plan) = (stage.label.clone(), cache.plan(stage, *target)?);
            causes::check_memory(&plan, info)?;
            Ok::<_, EngineError>(Rc::new(Planned {
                site: recorder.site_named(&label),
                label,
                input: stage.input,
                output: stage.output,
                plan,
            }))
        };
        let chain = ChainPlan {
            cache: cache.clone(),
            strategy,
            input,
            stages: unchecked.iter().map(plan).collect::<Result<_, _>>()?,
            preloaded: preloaded.iter().filter(|picture| picture.layout == input).cloned().collect(),
            upload_site: recorder.site_named("upload"),
            download_site: recorder.site_named("download"),
        };
        causes::check_room(&chain)?;
        if strategy.context == ContextLife::PerFrame {
            cache.clear();
        }
        Ok(Self { runner: None, chain: Rc::new(chain), unchecked })
    }

    /// With its programs built for the next frame.
    fn prepared_runner(&mut self) -> Result<ChainRunner, EngineError> {
        let mut runner = self.runner.take().map_or_else(|| ChainRunner::new(&self.chain), Ok)?;
        runner.prepare_programs()?;
        Ok(runner)
    }

    /// Only a built kernel says how large its groups may be. Plans anew each stage whose own choice was too large, and
    /// returns whether there was one.
    fn shrink_groups(&mut self, runner: &mut ChainRunner) -> Result<bool, EngineError> {
        let (mut chain, mut has_shrunk) = (ChainPlan::clone(&self.chain), false);
        let limits = std::mem::take(&mut self.unchecked).into_iter().zip(runner.exceeded_limits()?);
        for (planned, ((stage, target), limit)) in chain.stages.iter_mut().zip(limits) {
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
            self.chain = Rc::new(chain);
        }
        Ok(has_shrunk)
    }
}

impl Pipeline for DevicePipeline {
    fn depth(&self) -> usize {
        self.chain.depth()
    }

    fn submit(&mut self, input: &Arc<Picture>) -> Result<(), EngineError> {
        let mut runner = self.prepared_runner()?;
        if !self.unchecked.is_empty() && self.shrink_groups(&mut runner)? {
            drop(runner);
            runner = self.prepared_runner()?;
        }
        self.runner.insert(runner).submit(input)
    }

    fn retire(&mut self, deliver: &mut dyn FnMut(View)) -> Result<(), EngineError> {
        self.runner.as_mut().map_or(Ok(()), |runner| runner.retire(deliver))?;
        if self.chain.strategy.context == ContextLife::PerFrame {
            self.runner = None;
            self.chain.cache.clear();
        }
        Ok(())
    }

    fn last_launches(&self) -> Option<Launches> {
        let task = self.runner.as_ref()?.last_task()?;
        let Planned { input, output, plan, .. } = &*task.stage;
        let written = if output.format == Format::Points { 0 } else { output.bytes() };
        let moved_bytes = plan.own.as_ref().map_or(input.bytes() + written, |own| own.moved_bytes);
        Some(Launches {
            key: TuningKey::new(&self.chain.cache.device.info, plan),
            moved_bytes: if plan.passes_input_on { 0 } else { moved_bytes as u64 },
            kernels: task.launched(),
        })
    }

    fn settle(&mut self) -> Result<(), EngineError> {
        self.runner.as_ref().map_or(Ok(()), |runner| Ok(runner.queues.settle()?))
    }
}
