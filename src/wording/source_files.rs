//! The text of the lines that sites name, from the files on this machine.

use std::collections::HashMap;
use std::io;
use std::time::{Duration, UNIX_EPOCH};

use crate::capture::Capture;
use crate::record::Site;

const LARGEST_FILE_BYTES: u64 = 4 << 20;

/// A file's text, and whether it has been changed since the recording began.
pub fn source_text(capture: &Capture, path: &str) -> io::Result<(String, bool)> {
    let found = std::fs::metadata(path)?;
    if !found.is_file() || !(1..=LARGEST_FILE_BYTES).contains(&found.len()) {
        return Err(io::Error::other("it is empty, over 4 MB, or not an ordinary file"));
    }
    let recorded = Duration::from_secs(capture.begin.started_unix_s.saturating_add(1));
    let has_changed = found.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default() >= recorded;
    Ok((String::from_utf8_lossy(&std::fs::read(path)?).trim_start_matches('\u{feff}').into(), has_changed))
}

/// Reads each file once.
#[derive(Default)]
pub struct SourceFiles(HashMap<String, Vec<String>>);

impl SourceFiles {
    /// None if the file cannot be read, or has been changed since the recording and so could mislead.
    pub fn line(&mut self, capture: &Capture, site: &Site) -> Option<&str> {
        let (path, number) = (site.file.as_ref()?, site.line?.checked_sub(1)?);
        let lines = self.0.entry(path.clone()).or_insert_with(|| match source_text(capture, path) {
            Ok((text, false)) => text.lines().map(String::from).collect(),
            _ => Vec::new(),
        });
        lines.get(number as usize).map(String::as_str)
    }
}
