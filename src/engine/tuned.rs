//! The work-group sizes that the tuner has found, which `local=auto` uses.

use std::hash::BuildHasher;
use std::io::{self, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::files;
use crate::ops::plan::{LocalSize, Plan};
use crate::record::Device;

/// Stands for one device, driver, kernel text and set of build options.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TuningKey(u64);

impl TuningKey {
    pub(super) fn new(device: &Device, plan: &Plan) -> Self {
        let kernels: Vec<_> = plan.launches().map(|launch| &launch.kernel).collect();
        let all = (&device.name, &device.platform, &device.driver, &plan.source, &plan.options, kernels);
        Self(rustc_hash::FxBuildHasher.hash_one(all))
    }

    pub fn folder() -> PathBuf {
        files::cache_folder().join("tuned")
    }

    fn path(self) -> PathBuf {
        Self::folder().join(format!("{:016x}", self.0))
    }

    pub fn remember(self, local: LocalSize) -> io::Result<()> {
        files::private_folder(&Self::folder())?;
        files::replace(&self.path(), |out| writeln!(out, "{}", local.text()))
    }

    pub(super) fn recall(self) -> Option<LocalSize> {
        LocalSize::parse(files::read_text(&self.path(), 64).ok()?.trim())
    }
}
