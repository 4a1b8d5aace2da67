//! Everything that decides what the engine computes, and how.

use serde::{Deserialize, Serialize};

use super::Strategy;
use crate::ops::Chain;
use crate::source::SourceSpec;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub source: SourceSpec,
    pub ops: Chain,
    /// An index, part of a device's or platform's name, or `reference`. None is the first GPU, else the
    /// first.
    pub device: Option<String>,
    pub strategy: Strategy,
    /// Decode this many frames first, into the transfer's own memory, and loop them.
    pub preload: Option<u32>,
}

impl Settings {
    pub const MAX_PRELOAD_FRAMES: u32 = 100_000;
}

/// When frames are taken. Changing this starts no new warm-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Playback {
    pub paused: bool,
    /// At the source's own rate, rather than flat out.
    pub paced: bool,
    pub looping: bool,
}
