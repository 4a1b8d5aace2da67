//! Notices that kernel files have been saved elsewhere.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use eframe::egui::Context;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

/// Editors save in several steps. This is how long after the first they get to finish.
const SETTLE: Duration = Duration::from_millis(120);
/// Where the system will not report changes, the files are looked at this often.
const POLL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Watch {
    folders: BTreeSet<PathBuf>,
    watcher: Option<RecommendedWatcher>,
    due: Arc<Mutex<Option<Instant>>>,
}

impl Watch {
    /// Watches folders rather than files, because many editors save by renaming a new file over the old one.
    pub fn follow<'a>(&mut self, ctx: &Context, files: impl Iterator<Item = &'a Path>) {
        let with_targets = files.flat_map(|file| [Some(file.to_owned()), file.canonicalize().ok()]).flatten();
        let folders = with_targets.filter_map(|file| file.parent().map(Path::to_owned)).collect();
        if folders == self.folders {
            return;
        }
        let (due, ctx) = (self.due.clone(), ctx.clone());
        let report = move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                due.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(Instant::now() + SETTLE);
                ctx.request_repaint_after(SETTLE);
            }
        };
        self.folders = folders;
        self.watcher = notify::recommended_watcher(report).ok().and_then(|mut watcher| {
            self.folders
                .iter()
                .try_for_each(|folder| watcher.watch(folder, RecursiveMode::NonRecursive))
                .ok()
                .map(|()| watcher)
        });
    }

    /// Whether it is time to read the files again.
    pub fn is_due(&self, ctx: &Context) -> bool {
        let (mut due, now) = (self.due.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        let is_due = due.take_if(|at| *at <= now).is_some();
        if self.watcher.is_none() && !self.folders.is_empty() {
            due.get_or_insert(now + POLL);
        }
        for &at in due.iter() {
            ctx.request_repaint_after(at - now);
        }
        is_due
    }
}
