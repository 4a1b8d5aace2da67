//! Ctrl-C and termination signals, as a count that long commands look at.

use std::sync::atomic::{AtomicU32, Ordering};

static SIGNALS: AtomicU32 = AtomicU32::new(0);

/// From now on a signal asks the command to finish instead of killing it.
pub fn watch() {
    // If another handler is installed already, signals are its business.
    ctrlc::set_handler(|| {
        SIGNALS.fetch_add(1, Ordering::Relaxed);
    })
    .ok();
}

pub fn count() -> u32 {
    SIGNALS.load(Ordering::Relaxed)
}
