//! From settings to a pipeline: picks the device, resolves the ops, and says what is in effect.

use std::rc::Rc;
use std::sync::Arc;

use super::cl::Devices;
use super::device::{DeviceCache, DevicePipeline};
use super::error::EngineError;
use super::pipeline::{Pipeline, ReferencePipeline};
use super::recorder::Recorder;
use super::signatures::Signatures;
use super::strategy::Fuse;
use super::worker::StageInfo;
use super::{REFERENCE, Settings, reference_device};
use crate::ops::plan::LocalSize;
use crate::ops::resolve;
use crate::ops::user::Source;
use crate::picture::{Layout, Picture};
use crate::record::DeviceId;

/// A pipeline for one input layout.
pub struct Assembly {
    pub pipeline: Box<dyn Pipeline>,
    pub input: Layout,
    pub device: DeviceId,
    pub stages: Vec<StageInfo>,
    /// The switches that have an effect, with the values that they really have.
    pub switches: Vec<(String, String)>,
}

pub struct Assembler {
    cache: Option<Rc<DeviceCache>>,
    /// Found when first needed, so that the CPU reference loads no driver.
    devices: Option<Devices>,
    reference: Option<DeviceId>,
    recorder: Rc<Recorder>,
    signatures: Signatures,
    /// The sources that the driver has described for the latest settings.
    pub described: Vec<Arc<Source>>,
    /// The work-group size to try on the last stage.
    pub trial: Option<LocalSize>,
}

impl Assembler {
    pub fn new(recorder: &Rc<Recorder>) -> Self {
        Self {
            cache: None,
            devices: None,
            reference: None,
            recorder: recorder.clone(),
            signatures: Signatures::default(),
            described: Vec::new(),
            trial: None,
        }
    }

    /// Releases every OpenCL object that no pipeline holds.
    pub fn clear(&mut self) {
        self.cache = None;
    }

    /// The cache of the device that `wanted` names. None for the CPU reference.
    pub fn cache(&mut self, wanted: Option<&str>) -> Result<Option<Rc<DeviceCache>>, EngineError> {
        if wanted.is_some_and(|name| name.trim().eq_ignore_ascii_case(REFERENCE)) {
            self.clear();
            return Ok(None);
        }
        let devices = self.devices.get_or_insert_with(|| Devices::find(&self.recorder));
        let device = &devices.list[devices.inventory.choose(wanted)?];
        self.cache.take_if(|cache| cache.device.id != device.id);
        Ok(Some(self.cache.get_or_insert_with(|| DeviceCache::new(device)).clone()))
    }

    /// `last_stage` cuts the chain short.
    pub fn assemble(
        &mut self,
        settings: &Settings,
        input: Layout,
        preloaded: &[Arc<Picture>],
        last_stage: Option<usize>,
    ) -> Result<Assembly, EngineError> {
        let cache = self.cache(settings.device.as_deref())?;
        let strategy = cache.as_ref().map_or(settings.strategy, |cache| {
            settings.strategy.in_effect(cache.device.info.shared_memory == Some(true))
        });
        let (ops, compile_error) = match &cache {
            Some(cache) => self.signatures.describe(&cache.device, &settings.ops)?,
            None => (settings.ops.clone(), None),
        };
        self.described =
            ops.0.iter().filter_map(|op| op.text.clone()).filter(|it| it.description.is_some()).collect();
        // If the text binds all the same, the pipeline's own build fails, and that is recorded.
        let stages = resolve(&ops, input, strategy.fuse == Fuse::On);
        let mut stages = stages.map_err(|error| compile_error.unwrap_or(error.into()))?;
        stages.truncate(last_stage.map_or(usize::MAX, |last| last + 1));
        let described = stages.iter().map(|stage| StageInfo {
            label: stage.label.clone(),
            input: stage.input,
            output: stage.output,
            inserted: stage.inserted,
        });
        let (described, mut switches) = (described.collect(), strategy.pairs());
        let (pipeline, device): (Box<dyn Pipeline>, _) = match cache {
            Some(cache) => (
                Box::new(DevicePipeline::new(&cache, strategy, input, &stages, preloaded, self.trial)?),
                cache.device.id,
            ),
            None => {
                switches.retain(|(name, _)| name == "fuse");
                let device = *self
                    .reference
                    .get_or_insert_with(|| self.recorder.encoder().device(&reference_device()));
                (Box::new(ReferencePipeline::new(&self.recorder, stages)), device)
            }
        };
        Ok(Assembly { pipeline, input, device, stages: described, switches })
    }
}
