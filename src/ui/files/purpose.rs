//! What a path can be wanted for, and the dialog that asks for it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use eframe::egui::Context;

use crate::export::Kind;
use crate::ui::action::{Action, Chore};
use crate::ui::background::Task;

/// A system without a file dialog answers as Cancel does, only faster than any person.
const QUICKEST_CANCEL: Duration = Duration::from_millis(350);

/// What a path is wanted for.
#[derive(Clone)]
pub enum Purpose {
    Open,
    OpenFolder,
    OpenKernel,
    SaveKernel,
    TraceFolder,
    Export(Kind),
    SaveCapture,
    SavePicture,
    SavePipeline,
    Compare { side: usize, name: Option<String> },
    SaveText { name: String, text: Arc<str> },
}

impl Purpose {
    pub fn title(&self) -> &'static str {
        match self {
            Self::Open => "Open an image, video, kernel, pipeline or capture",
            Self::OpenKernel => "Open a kernel file",
            Self::SaveKernel => "Save the kernel",
            Self::OpenFolder => "Open a folder of images",
            Self::TraceFolder => "Choose the program's folder",
            Self::Export(Kind::FramesCsv) => "Export the frames as CSV",
            Self::Export(Kind::EventsCsv) => "Export the events as CSV",
            Self::Export(Kind::Json) => "Export the report as JSON",
            Self::Export(Kind::Perfetto) => "Export a trace for Perfetto",
            Self::SaveCapture => "Save the capture",
            Self::SavePicture => "Save the output as .png or .npy",
            Self::SavePipeline => "Save the pipeline",
            Self::Compare { .. } => "Open a capture to compare with",
            Self::SaveText { .. } => "Save the text",
        }
    }

    /// The name to suggest. None if the path is to be read.
    pub fn file_name(&self) -> Option<&str> {
        Some(match self {
            Self::Open | Self::OpenFolder | Self::OpenKernel | Self::TraceFolder | Self::Compare { .. } => {
                return None;
            }
            Self::SaveKernel => "kernel.cl",
            Self::SavePipeline => "pipeline.toml",
            Self::Export(Kind::FramesCsv) => "frames.csv",
            Self::Export(Kind::EventsCsv) => "events.csv",
            Self::Export(Kind::Json) => "report.json",
            Self::Export(Kind::Perfetto) => "trace.perfetto.json",
            Self::SaveCapture => "capture.clscope",
            Self::SavePicture => "output.png",
            Self::SaveText { name, .. } => name,
        })
    }
}

pub fn ask(ctx: &Context, purpose: Purpose) -> Chore {
    let dialog = rfd::AsyncFileDialog::new().set_title(purpose.title());
    let asked_at = Instant::now();
    // macOS wants the dialog made on this thread. Only the waiting is done elsewhere.
    let answer: std::pin::Pin<Box<dyn Future<Output = _> + Send>> = match (&purpose, purpose.file_name()) {
        (Purpose::OpenFolder | Purpose::TraceFolder, _) => Box::pin(dialog.pick_folder()),
        (_, None) => Box::pin(dialog.pick_file()),
        (_, Some(name)) => Box::pin(dialog.set_file_name(name).save_file()),
    };
    let task = Task::spawn(ctx, move |_| {
        Ok(match pollster::block_on(answer) {
            Some(file) => Some(Action::Use(purpose, file.path().to_owned())),
            None => (asked_at.elapsed() < QUICKEST_CANCEL).then_some(Action::Type(purpose)),
        })
    });
    Chore { label: None, is_cancellable: true, task }
}
