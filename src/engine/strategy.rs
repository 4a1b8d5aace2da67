//! How the host drives the device: the switches, their presets, and which values force others.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::ops::plan::LocalSize;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum StrategyError {
    #[error(
        "unknown strategy `{0}`: choose from {names}",
        names = Strategy::PRESETS.map(|(name, _)| name).join(", ")
    )]
    Preset(String),
    #[error("unknown switch `{0}`: choose from {names}", names = SWITCHES.map(|switch| switch.name).join(", "))]
    Switch(String),
    #[error("`{value}` is not a value of the switch `{switch}`: choose from {valid}")]
    Value { switch: &'static str, value: String, valid: String },
    #[error("`{0}` sets no switch: write SWITCH=VALUE, such as sync=per-op")]
    Assignment(String),
}

macro_rules! values {
    ($($name:ident { $($variant:ident = $text:literal),* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant),* }

        impl $name {
            const NAMES: &[&str] = &[$($text),*];

            fn parse(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }

            fn text(self) -> String {
                Self::NAMES[self as usize].into()
            }
        }
    )*};
}

values! {
    ContextLife { Once = "once", PerFrame = "per-frame" }
    ProgramLife { Once = "once", PerFrame = "per-frame", PerFrameBinary = "per-frame-binary", PerFrameCold = "per-frame-cold" }
    ObjectLife { Once = "once", PerCall = "per-call" }
    Transfer { Auto = "auto", Pageable = "pageable", Pinned = "pinned", Mapped = "mapped", HostPtr = "host-ptr" }
    Residency { Device = "device", RoundTrip = "round-trip" }
    SyncMode { PerOp = "per-op", PerFrame = "per-frame", Pipelined = "pipelined" }
    Fuse { On = "on", Off = "off" }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Strategy {
    pub context: ContextLife,
    pub program: ProgramLife,
    pub kernel: ObjectLife,
    pub buffers: ObjectLife,
    pub transfer: Transfer,
    pub residency: Residency,
    pub sync: SyncMode,
    pub local: LocalSize,
    pub fuse: Fuse,
}

/// A switch as users see it.
#[derive(Clone, Copy)]
pub struct Switch {
    pub name: &'static str,
    /// `local` also takes any other size.
    pub values: &'static [&'static str],
    pub help: &'static str,
    get: fn(&Strategy) -> String,
    set: fn(&mut Strategy, &str) -> Option<()>,
}

impl Switch {
    pub fn value(&self, strategy: &Strategy) -> String {
        (self.get)(strategy)
    }
}

macro_rules! switch {
    ($field:ident: $values:ident, $help:literal) => {
        Switch {
            name: stringify!($field),
            values: $values::NAMES,
            help: $help,
            get: |strategy| strategy.$field.text(),
            set: |strategy, text| $values::parse(text).map(|value| strategy.$field = value),
        }
    };
}

pub const SWITCHES: [Switch; 9] = [
    switch!(context: ContextLife, "Whether the context, and all that it owns, is made once or anew for every frame."),
    switch!(program: ProgramLife, "When programs are built: once, or in every frame from source, from a binary on disk, \
        or cold (from source that the driver's cache has never seen)."),
    switch!(kernel: ObjectLife, "Whether kernel objects are kept, or created and released around every launch."),
    switch!(buffers: ObjectLife, "Whether device buffers are kept, or created and released for every op of every frame."),
    switch!(transfer: Transfer, "How frames reach the device and come back: copied from ordinary (pageable) or pinned \
        memory, through a mapped buffer, or in host memory that the buffer uses. auto picks for the device."),
    switch!(residency: Residency, "Whether results stay on the device between ops, or go to the host and back."),
    switch!(sync: SyncMode, "When the host waits: after every op, once per frame, or only for the oldest of several \
        frames in flight, whose transfers overlap kernels."),
    switch!(local: LocalSize, "The work-group size: clscope's choice for each kernel, the driver's, or a size such as 16x16."),
    switch!(fuse: Fuse, "Whether neighbouring per-pixel ops are merged into one launch."),
];

/// No device has work-groups with a side anywhere near this.
const MAX_LOCAL_SIDE: usize = 1 << 16;

impl LocalSize {
    const NAMES: &[&str] = &["auto", "driver", "1x1", "8x8", "16x16", "32x8", "64x1"];

    pub fn parse(text: &str) -> Option<Self> {
        let side = |text: &str| text.parse().ok().filter(|side| (1..=MAX_LOCAL_SIDE).contains(side));
        match text {
            "auto" => Some(Self::Auto),
            "driver" => Some(Self::Driver),
            _ => text
                .split_once('x')
                .and_then(|(width, height)| Some(Self::Fixed([side(width)?, side(height)?]))),
        }
    }

    pub fn text(self) -> String {
        match self {
            Self::Auto => "auto".into(),
            Self::Driver => "driver".into(),
            Self::Fixed([width, height]) => format!("{width}x{height}"),
        }
    }
}

impl Strategy {
    pub const TUNED: Self = Self {
        context: ContextLife::Once,
        program: ProgramLife::Once,
        kernel: ObjectLife::Once,
        buffers: ObjectLife::Once,
        transfer: Transfer::Auto,
        residency: Residency::Device,
        sync: SyncMode::Pipelined,
        local: LocalSize::Auto,
        fuse: Fuse::On,
    };
    const OPENCV: Self = Self {
        kernel: ObjectLife::PerCall,
        buffers: ObjectLife::PerCall,
        transfer: Transfer::Pageable,
        sync: SyncMode::PerFrame,
        local: LocalSize::Driver,
        fuse: Fuse::Off,
        ..Self::TUNED
    };
    const NAIVE: Self = Self {
        context: ContextLife::PerFrame,
        program: ProgramLife::PerFrame,
        residency: Residency::RoundTrip,
        sync: SyncMode::PerOp,
        ..Self::OPENCV
    };
    pub const PRESETS: [(&str, Self); 3] =
        [("naive", Self::NAIVE), ("opencv", Self::OPENCV), ("tuned", Self::TUNED)];

    pub fn preset(name: &str) -> Result<Self, StrategyError> {
        let found = Self::PRESETS.into_iter().find(|(preset, _)| preset.eq_ignore_ascii_case(name.trim()));
        found.map(|(_, strategy)| strategy).ok_or_else(|| StrategyError::Preset(name.into()))
    }

    pub fn is_pipelined(&self) -> bool {
        self.sync == SyncMode::Pipelined
    }

    pub fn preset_name(&self) -> Option<&'static str> {
        Self::PRESETS.into_iter().find(|(_, preset)| preset == self).map(|(name, _)| name)
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<(), StrategyError> {
        let switch = SWITCHES.iter().find(|switch| switch.name.eq_ignore_ascii_case(name.trim()));
        let switch = switch.ok_or_else(|| StrategyError::Switch(name.into()))?;
        (switch.set)(self, &value.trim().to_ascii_lowercase()).ok_or_else(|| {
            let more = if switch.name == "local" { " or another WIDTHxHEIGHT" } else { "" };
            StrategyError::Value {
                switch: switch.name,
                value: value.into(),
                valid: switch.values.join(", ") + more,
            }
        })
    }

    /// Applies `SWITCH=VALUE`, or several with commas between them.
    pub fn assign(&mut self, assignments: &str) -> Result<(), StrategyError> {
        assignments.split(',').try_for_each(|assignment| {
            let (name, value) =
                assignment.split_once('=').ok_or_else(|| StrategyError::Assignment(assignment.into()))?;
            self.set(name, value)
        })
    }

    /// Each switch with its value.
    pub fn pairs(&self) -> Vec<(String, String)> {
        SWITCHES.iter().map(|switch| (switch.name.into(), switch.value(self))).collect()
    }

    /// What really runs on a device that does or does not work in the host's memory.
    ///
    /// `once` for kernels and buffers then means once in the life of their program or context.
    pub fn in_effect(mut self, shared_memory: bool) -> Self {
        if self.context == ContextLife::PerFrame {
            if self.program == ProgramLife::Once {
                self.program = ProgramLife::PerFrame;
            }
            if self.sync == SyncMode::Pipelined {
                self.sync = SyncMode::PerFrame;
            }
        }
        if self.residency == Residency::RoundTrip {
            // Ops that are merged have no trip between them.
            (self.sync, self.fuse) = (SyncMode::PerOp, Fuse::Off);
        }
        if self.transfer == Transfer::Auto {
            self.transfer = if shared_memory { Transfer::Mapped } else { Transfer::Pinned };
        }
        self
    }
}

impl Default for Strategy {
    fn default() -> Self {
        Self::TUNED
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&SWITCHES.map(|switch| format!("{}={}", switch.name, switch.value(self))).join(","))
    }
}

impl FromStr for Strategy {
    type Err = StrategyError;

    fn from_str(text: &str) -> Result<Self, StrategyError> {
        let mut strategy = Self::default();
        strategy.assign(text).map(|()| strategy)
    }
}

impl From<Strategy> for String {
    fn from(strategy: Strategy) -> Self {
        strategy.to_string()
    }
}

impl TryFrom<String> for Strategy {
    type Error = StrategyError;

    fn try_from(text: String) -> Result<Self, StrategyError> {
        text.parse()
    }
}
