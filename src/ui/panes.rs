//! The parts of the window that can be asked for by name.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tab {
    #[default]
    Timeline,
    Commands,
    Kernels,
    Calls,
    Lines,
    Objects,
    Compare,
    Experiments,
    Log,
    Editor,
}

impl Tab {
    pub const ALL: [(Self, &str, &str); 10] = [
        (Self::Timeline, "Timeline", "Host threads and device queues on one time axis"),
        (Self::Commands, "Commands", "When each command of a frame was queued, submitted, started and ended"),
        (Self::Kernels, "Kernels", "Device time by kernel"),
        (Self::Calls, "Calls", "Host time by OpenCL function"),
        (Self::Lines, "Lines", "What each line of the program, or each op, costs"),
        (Self::Objects, "Objects", "Kernel objects, memory and builds, with their costs and lifetimes"),
        (Self::Compare, "Compare", "Two stretches of this recording, or two recordings, side by side"),
        (Self::Experiments, "Experiments", "What each change would gain, measured"),
        (
            Self::Log,
            "Log",
            "What the program, its kernels and its driver printed, and notes on the recording",
        ),
        (Self::Editor, "Editor", "Edit, bind, compare and tune your own kernels"),
    ];

    /// Whether single things are selected in it, so that their details belong beside it.
    pub fn has_details(self) -> bool {
        matches!(self, Self::Timeline | Self::Commands | Self::Objects)
    }
}

/// A panel that has taken the room of its neighbours for the moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Enlarged {
    Picture,
    Tabs,
}
