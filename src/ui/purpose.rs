//! What a path can be wanted for.

use std::sync::Arc;

use crate::export::Kind;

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
