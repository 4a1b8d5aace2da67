//! What the engine asks of anything that runs stages: an OpenCL device or the CPU reference.

use std::rc::Rc;
use std::sync::Arc;

use super::error::EngineError;
use super::recorder::Recorder;
use super::worker::Launches;
use crate::ops::Stage;
use crate::picture::{Picture, View, used_bytes};
use crate::record::{Api, SiteId};

pub trait Pipeline {
    /// How many frames may be in flight.
    fn depth(&self) -> usize {
        1
    }

    fn submit(&mut self, input: &Arc<Picture>) -> Result<(), EngineError>;

    /// Waits for the oldest frame in flight, and calls `deliver` the moment that the host has its result.
    fn retire(&mut self, deliver: &mut dyn FnMut(View)) -> Result<(), EngineError>;

    /// What the last stage launches, once a frame has run.
    fn last_launches(&self) -> Option<Launches> {
        None
    }

    /// With no frame in flight, waits for and records whatever the last one left behind.
    fn settle(&mut self) -> Result<(), EngineError> {
        Ok(())
    }
}

/// Runs each stage as plain CPU code.
pub struct ReferencePipeline {
    recorder: Rc<Recorder>,
    stages: Vec<(Stage, SiteId, Picture)>,
    input: Option<Arc<Picture>>,
}

impl ReferencePipeline {
    pub fn new(recorder: &Rc<Recorder>, stages: Vec<Stage>) -> Self {
        let prepare = |stage: Stage| {
            let (site, output) = (recorder.site_named(&stage.label), Picture::zeroed(stage.output));
            (stage, site, output)
        };
        Self { recorder: recorder.clone(), stages: stages.into_iter().map(prepare).collect(), input: None }
    }
}

impl Pipeline for ReferencePipeline {
    fn submit(&mut self, input: &Arc<Picture>) -> Result<(), EngineError> {
        let mut data = &input.data;
        for (stage, site, output) in &mut self.stages {
            self.recorder.site.set(Some(*site));
            self.recorder.span(Api::Reference, || stage.reference(data, &mut output.data))?;
            data = &output.data;
        }
        self.recorder.site.set(None);
        self.input = Some(input.clone());
        Ok(())
    }

    fn retire(&mut self, deliver: &mut dyn FnMut(View)) -> Result<(), EngineError> {
        let input = self.input.take();
        if let Some(Picture { layout, data }) =
            self.stages.last().map(|(.., output)| output).or(input.as_deref())
        {
            deliver(View { layout: *layout, data: &data[..used_bytes(*layout, data)] });
        }
        Ok(())
    }
}
