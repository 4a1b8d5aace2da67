//! The engine's clock, and the one place where its calls become records.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::record::{
    Api, Call, CommandId, Encoder, Level, Nanos, Note, Site, SiteId, Span, Thread, ThreadId,
};

/// An encoder that one thread writes to and another empties.
#[derive(Clone, Default)]
pub struct SharedEncoder(Arc<Mutex<Encoder>>);

impl SharedEncoder {
    pub fn new(encoder: Encoder) -> Self {
        Self(Arc::new(Mutex::new(encoder)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Encoder> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The recording's time.
#[derive(Clone, Copy)]
pub struct Clock {
    started: Instant,
    /// The time at `started`: not zero if an earlier worker began the recording.
    base: Nanos,
}

impl Clock {
    pub fn now(self) -> Nanos {
        self.base + self.started.elapsed().as_nanos() as Nanos
    }
}

pub struct Recorder {
    encoder: SharedEncoder,
    pub clock: Clock,
    thread: ThreadId,
    /// The frame and site that the next calls are made for.
    pub frame: Cell<Option<u32>>,
    pub site: Cell<Option<SiteId>>,
    sites: RefCell<HashMap<String, SiteId>>,
    /// Calls and device times are taken, and then dropped.
    pub muted: Cell<bool>,
    muted_commands: Cell<u64>,
}

impl Recorder {
    pub fn new(encoder: SharedEncoder, base: Nanos) -> Self {
        let pid = std::process::id();
        let thread = Thread {
            pid,
            tid: pid.into(),
            process_name: "clscope".into(),
            name: "engine".into(),
            opencv: false,
        };
        let thread = encoder.lock().thread(&thread);
        let (frame, site, sites, muted, muted_commands) = Default::default();
        let clock = Clock { started: Instant::now(), base };
        Self { encoder, clock, thread, frame, site, sites, muted, muted_commands }
    }

    pub fn encoder(&self) -> MutexGuard<'_, Encoder> {
        self.encoder.lock()
    }

    pub fn now(&self) -> Nanos {
        self.clock.now()
    }

    /// Runs `work`, and returns a call that spans it, for the caller to complete and [`Recorder::record`].
    pub fn time<T>(&self, api: Api, work: impl FnOnce() -> T) -> (T, Call) {
        let start = self.now();
        let result = work();
        let mut call = Call::new(self.thread, api, Span::new(start, self.now()));
        (call.frame, call.site) = (self.frame.get(), self.site.get());
        (result, call)
    }

    pub fn record(&self, call: &Call) -> Option<CommandId> {
        if self.muted.get() {
            // The engine orders commands by their ids, so these need some too, beyond any in the stream.
            self.muted_commands.update(|count| count + 1);
            return Some(CommandId((1 << 63) + self.muted_commands.get()));
        }
        self.encoder().call(call)
    }

    /// Runs and records work of the engine's own, such as waiting for the source.
    pub fn span<T>(&self, api: Api, work: impl FnOnce() -> T) -> T {
        let (result, call) = self.time(api, work);
        self.record(&call);
        result
    }

    /// The time since then belongs to no work of this worker's, which has just started.
    pub fn paused_since(&self, start: Nanos) {
        let ((), mut call) = self.time(Api::Paused, || {});
        call.span.start = start.min(call.span.start);
        self.record(&call);
    }

    pub fn site_named(&self, function: &str) -> SiteId {
        let mut sites = self.sites.borrow_mut();
        *sites
            .entry(function.into())
            .or_insert_with(|| self.encoder().site(&Site { function: function.into(), ..Site::default() }))
    }

    pub fn end_frame(&self) {
        self.encoder().frame_end(self.thread, self.now());
    }

    pub fn note(&self, level: Level, text: String) {
        self.encoder().note(&Note { at: self.now(), level, text });
    }
}
