//! Names, options, logs and program sources. Only sources can go on coming, so only they are ever dropped.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::record::TextId;

/// A shorter source is not worth dropping.
const LEAST_DROPPED_BYTES: usize = 256;
const DROPPED: &str = "// This source has left memory. Export the capture and open that to see it.";

#[derive(Default)]
pub struct Texts {
    all: Vec<Arc<str>>,
    /// The sources that may be dropped, and their size.
    sources: BTreeSet<TextId>,
    pub source_bytes: usize,
}

impl Texts {
    pub fn get(&self, id: TextId) -> &str {
        &self.all[id.index()]
    }

    pub fn push(&mut self, text: Arc<str>) {
        self.all.push(text);
    }

    pub fn note_source(&mut self, id: TextId) {
        let bytes = self.get(id).len();
        if bytes >= LEAST_DROPPED_BYTES && self.sources.insert(id) {
            self.source_bytes += bytes;
        }
    }

    /// Drops the older half of the sources. Those in use are kept for good instead.
    pub fn drop_old_sources(&mut self, is_in_use: impl Fn(TextId) -> bool) {
        let (half, dropped) = (self.source_bytes / 2, Arc::<str>::from(DROPPED));
        while self.source_bytes > half
            && let Some(id) = self.sources.pop_first()
        {
            self.source_bytes -= self.get(id).len();
            if !is_in_use(id) {
                self.all[id.index()] = dropped.clone();
            }
        }
    }
}
