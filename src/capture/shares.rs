//! Charges every instant of a frame to exactly one share.

use crate::record::{Nanos, Span};

/// In order of precedence: an instant goes to the first share that fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Share {
    Kernel,
    Upload,
    Download,
    Compile,
    Objects,
    Unknown,
    Sync,
    Api,
    Idle,
    Source,
    Host,
}

impl Share {
    /// In the order of the frame CSV, which is also the order in which to show them.
    pub const ALL: [Self; 11] = [
        Self::Compile,
        Self::Objects,
        Self::Upload,
        Self::Kernel,
        Self::Download,
        Self::Sync,
        Self::Api,
        Self::Idle,
        Self::Source,
        Self::Host,
        Self::Unknown,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Upload => "upload",
            Self::Download => "download",
            Self::Compile => "compile",
            Self::Objects => "objects",
            Self::Unknown => "unknown",
            Self::Sync => "sync",
            Self::Api => "api",
            Self::Idle => "idle",
            Self::Source => "source",
            Self::Host => "host",
        }
    }
}

/// Something that is going on. Any number can be at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    /// Work on the host, or inferred work, that claims this share.
    Claim(Share),
    /// The device runs a command of this share.
    Device(Share),
    Waiting,
    /// The device may be running a command that has no times.
    Blind,
}

// The ledger has a counter for each claim, then one for each share on the device, then these two.
const DEVICE: usize = Share::ALL.len();
const WAITING: usize = 2 * DEVICE;
const BLIND: usize = WAITING + 1;
const SHARES_MASK: u32 = (1 << DEVICE) - 1;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Charges {
    /// Indexed by `Share as usize`. They add up to the frame's length.
    pub shares: [Nanos; Share::ALL.len()],
    /// Device time during which the host was not waiting.
    pub hidden: Nanos,
}

/// Collects a frame's activities, then sweeps over their edges.
pub struct Ledger {
    frame: Span,
    /// A time, a counter, and by how much the counter changes there.
    edges: Vec<(Nanos, u32, i32)>,
}

impl Ledger {
    pub fn new(frame: Span) -> Self {
        Self { frame, edges: Vec::with_capacity(128) }
    }

    pub fn add(&mut self, activity: Activity, span: Span) {
        let span = span.intersect(self.frame);
        if span.is_empty() {
            return;
        }
        let counter = match activity {
            Activity::Claim(share) => share as usize,
            Activity::Device(share) => DEVICE + share as usize,
            Activity::Waiting => WAITING,
            Activity::Blind => BLIND,
        };
        self.edges.extend([(span.start, counter as u32, 1), (span.end, counter as u32, -1)]);
    }

    pub fn settle(mut self) -> Charges {
        // This sort is quick on the sorted runs that lanes give.
        self.edges.sort_by_key(|&(time, ..)| time);
        let mut charges = Charges::default();
        let mut counters = [0; BLIND + 1];
        let mut active = 0u32;
        let mut charge = |active: u32, length: Nanos| {
            let is = |counter: usize| active >> counter & 1;
            let on_device = active >> DEVICE & SHARES_MASK;
            let claims = active
                | on_device
                | (is(WAITING) & is(BLIND)) << Share::Unknown as u32
                | is(WAITING) << Share::Sync as u32
                | 1 << Share::Host as u32;
            charges.shares[claims.trailing_zeros() as usize] += length;
            charges.hidden += length * Nanos::from(on_device != 0 && is(WAITING) == 0);
        };
        let mut since = self.frame.start;
        for (time, counter, change) in self.edges {
            charge(active, time - std::mem::replace(&mut since, time));
            let count = &mut counters[counter as usize];
            *count += change;
            active = active & !(1 << counter) | u32::from(*count > 0) << counter;
        }
        charge(active, self.frame.end - since);
        charges
    }
}
