//! Copies pictures for the window, only when it asks, and outside the frame's own time.

use std::rc::Rc;
use std::sync::Arc;

use super::assembler::{Assembler, Assembly};
use super::error::EngineError;
use super::recorder::{Recorder, SharedEncoder};
use super::worker::{Preview, PreviewHeader, PreviewRequest};
use super::{Settings, Strategy};
use crate::picture::{Format, Layout, Picture, View, thumbnail};

#[derive(Default)]
pub struct Previews {
    pub wanted: Option<PreviewRequest>,
    /// The frame and request of the last preview.
    sent: Option<(u32, PreviewRequest)>,
    side: Option<Side>,
}

/// An unrecorded pipeline in a context of its own. It gives the pictures that the real one does not bring to
/// the host, or no longer has, without adding a transfer to what is measured.
struct Side {
    /// With the settings and last stage that it was made for.
    assembly: Option<(Assembly, Settings, Option<usize>)>,
    assembler: Assembler,
    recorder: Rc<Recorder>,
}

impl Previews {
    /// Whether a request is open that the last preview does not answer.
    pub fn is_owed(&self, frame: u32) -> bool {
        self.wanted.is_some_and(|request| self.sent != Some((frame, request)))
    }

    /// Answers the open request from a frame's input and output.
    pub fn copy(&mut self, frame: u32, input: &Picture, output: View) -> Option<Box<Preview>> {
        let request = self.wanted.take()?;
        self.sent = Some((frame, request));
        let header = PreviewHeader { frame, request, input: input.layout, output: output.layout };
        Some(Box::new(Preview {
            header,
            input: scaled(input.view(), request),
            output: scaled(output, request),
        }))
    }

    /// Answers the open request by running a frame's input again.
    pub fn compute(
        &mut self,
        frame: u32,
        input: &Arc<Picture>,
        settings: &Settings,
    ) -> Result<Option<Box<Preview>>, EngineError> {
        let stage = self.wanted.and_then(|request| request.stage);
        let mut side = self.side.take().unwrap_or_else(|| {
            let recorder = Rc::new(Recorder::new(SharedEncoder::default(), 0));
            Side { assembly: None, assembler: Assembler::new(&recorder), recorder }
        });
        let kept = side
            .assembly
            .take()
            .filter(|kept| (kept.0.input, &kept.1, kept.2) == (input.layout, settings, stage));
        let mut assembly = match kept {
            Some((assembly, ..)) => assembly,
            None => {
                // Only `fuse` decides what the stages are, and `round-trip` turns it off.
                let strategy = Strategy { fuse: settings.strategy.in_effect(false).fuse, ..Strategy::TUNED };
                side.assembler.assemble(
                    &Settings { strategy, ..settings.clone() },
                    input.layout,
                    &[],
                    stage,
                )?
            }
        };
        let mut preview = None;
        assembly.pipeline.submit(input)?;
        assembly.pipeline.retire(&mut |output| preview = self.copy(frame, input, output))?;
        assembly.pipeline.settle()?;
        side.recorder.encoder().take();
        side.assembly = Some((assembly, settings.clone(), stage));
        self.side = Some(side);
        Ok(preview)
    }
}

fn scaled(view: View, request: PreviewRequest) -> Picture {
    let Layout { format, width, height } = view.layout;
    match request.max_side {
        Some(side) if format != Format::Points && width.max(height) > side => {
            let small = thumbnail(view, side);
            Picture {
                layout: Layout { format: Format::Rgb, width: small.width, height: small.height },
                data: small.rgb,
            }
        }
        _ => view.to_picture(),
    }
}
