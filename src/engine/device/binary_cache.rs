//! Program binaries on disk, for `program=per-frame-binary`.
//!
//! A file holds a checksum, everything that the binary depends on, and the binary. One that is damaged or
//! stale therefore reads as absent, and is replaced.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::files;
use crate::ops::plan::Plan;
use crate::record::Device;

pub struct BinaryCache {
    pub folder: PathBuf,
    key: String,
}

impl BinaryCache {
    pub fn new(device: &Device, plan: &Plan) -> Self {
        let key = [
            &device.platform,
            &device.name,
            &device.version,
            &device.driver,
            &plan.options,
            &*plan.source,
            "",
        ];
        Self { folder: files::cache_folder().join("programs"), key: key.join("\0") }
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{:08x}.bin", crc32fast::hash(self.key.as_bytes())))
    }

    pub fn load(&self) -> Option<Vec<u8>> {
        files::private_folder(&self.folder).ok()?;
        let file = std::fs::read(self.path()).ok()?;
        let (checksum, body) = file.split_first_chunk()?;
        let binary = body.strip_prefix(self.key.as_bytes())?;
        (crc32fast::hash(body) == u32::from_le_bytes(*checksum)).then(|| binary.to_vec())
    }

    pub fn store(&self, binary: &[u8]) -> io::Result<()> {
        files::private_folder(&self.folder)?;
        let body = [self.key.as_bytes(), binary].concat();
        files::replace(&self.path(), |file| {
            file.write_all(&crc32fast::hash(&body).to_le_bytes())?;
            file.write_all(&body)
        })
    }
}
