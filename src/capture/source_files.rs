//! The text of the lines that sites name, from the files on this machine.

use std::collections::HashMap;
use std::time::{Duration, UNIX_EPOCH};

use super::Capture;
use crate::record::Site;

const LARGEST_FILE_BYTES: u64 = 4 << 20;

/// Reads each file once.
#[derive(Default)]
pub struct SourceFiles(HashMap<String, Vec<String>>);

impl SourceFiles {
    /// None if the file cannot be read, or has been changed since the recording and so could mislead.
    pub fn line(&mut self, capture: &Capture, site: &Site) -> Option<&str> {
        let (path, number) = (site.file.as_ref()?, site.line?.checked_sub(1)?);
        let read = || {
            let found = std::fs::metadata(path)
                .ok()
                .filter(|it| it.is_file() && (1..=LARGEST_FILE_BYTES).contains(&it.len()))?;
            let recorded = Duration::from_secs(capture.begin.started_unix_s.saturating_add(1));
            let is_unchanged =
                found.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default() < recorded;
            let bytes = is_unchanged.then(|| std::fs::read(path).ok())??;
            Some(
                String::from_utf8_lossy(&bytes)
                    .trim_start_matches('\u{feff}')
                    .lines()
                    .map(String::from)
                    .collect(),
            )
        };
        let lines = self.0.entry(path.clone()).or_insert_with(|| read().unwrap_or_default());
        lines.get(number as usize).map(String::as_str)
    }
}
