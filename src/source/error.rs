//! Why a source cannot be opened or read. Each message is complete: it has the cause and the remedy.

use crate::picture::LayoutError;

#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error("the source's decoder stopped unexpectedly: the file may be damaged, so try another copy of it")]
    Stopped,
    #[error("cannot start a thread for the source: {0}; close other programs and try again")]
    Thread(std::io::Error),
    #[error("camera {index} {problem}")]
    Camera { index: u32, problem: super::camera::CameraProblem },
}
