//! Why the engine stopped.

use std::io;
use std::path::PathBuf;

use super::cl::ClError;
use super::inventory::ChoiceError;
use crate::ops::OpError;
use crate::picture::SaveError;
use crate::record::status_name;
use crate::source::SourceError;

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Op(#[from] OpError),
    #[error(transparent)]
    Choice(#[from] ChoiceError),
    #[error(transparent)]
    Save(#[from] SaveError),
    #[error(transparent)]
    Cl(#[from] ClError),
    #[error(
        "the device's compiler refused `{op}` ({}). {} Its log:\n{log}",
        status_name(*status), if *is_own { "Mend the file or the options." } else { "Try another device." }
    )]
    Build { op: String, status: i32, log: String, is_own: bool },
    #[error("cannot run the kernel `{kernel}`: {cause}")]
    Kernel { kernel: String, cause: String },
    #[error("the work-group size {}x{} does not fit the kernel `{kernel}` on this device{limit}: use a smaller one, or local=auto", size[0], size[1])]
    LocalSize { kernel: String, size: [usize; 2], limit: String },
    #[error(
        "`{op}` needs a buffer of {} MiB, and this device allows {} MiB: use smaller frames",
        bytes >> 20,
        most >> 20
    )]
    TooLarge { op: String, bytes: u64, most: u64 },
    #[error(
        "the chain's buffers need {} MiB or more, and this device has {} MiB: use smaller frames or fewer ops",
        bytes >> 20,
        most >> 20
    )]
    OutOfMemory { bytes: u64, most: u64 },
    #[error("{frames} preloaded frames would take more than {} GiB: preload fewer", most_bytes >> 30)]
    Preload { frames: u32, most_bytes: u64 },
    #[error(
        "cannot keep program binaries in {}: {cause}. Make it writable by you alone, or use program=per-frame",
        folder.display()
    )]
    BinaryCache { folder: PathBuf, cause: io::Error },
}

impl EngineError {
    /// Whether another text or binding of a kernel could mend it.
    pub fn is_in_kernel(&self) -> bool {
        matches!(
            self,
            Self::Op(OpError::Kernel(_)) | Self::Build { .. } | Self::Kernel { .. } | Self::LocalSize { .. }
        )
    }
}
