//! The parts of the window that can be asked for by name.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tab {
    #[default]
    Overview,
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

/// Tabs that answer one question.
pub struct Group {
    pub name: &'static str,
    pub question: &'static str,
    pub tabs: &'static [Tab],
}

pub const GROUPS: [Group; 6] = [
    Group {
        name: "Overview",
        question: "What goes in and comes out, and how long it takes",
        tabs: &[Tab::Overview],
    },
    Group { name: "Timeline", question: "What happened when", tabs: &[Tab::Timeline, Tab::Commands] },
    Group {
        name: "Costs",
        question: "What each line, kernel, call and object costs",
        tabs: &[Tab::Lines, Tab::Kernels, Tab::Calls, Tab::Objects],
    },
    Group {
        name: "Changes",
        question: "What a change has won, or would win",
        tabs: &[Tab::Compare, Tab::Experiments],
    },
    Group { name: "Editor", question: "Edit, bind, compare and tune your own kernels", tabs: &[Tab::Editor] },
    Group { name: "Log", question: "What was printed, and notes on the recording", tabs: &[Tab::Log] },
];

impl Tab {
    /// Its name, what it shows, and its key.
    pub fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Overview => ("Overview", "The picture and the frames", "O"),
            Self::Timeline => ("Lanes", "Host threads and device queues on one time axis", "1"),
            Self::Commands => ("Commands", "When each command was queued, submitted, started and ended", "2"),
            Self::Kernels => ("Kernels", "Device time by kernel", "3"),
            Self::Calls => ("Calls", "Host time by OpenCL function", "4"),
            Self::Lines => ("Lines", "What each line of the program, or each op, costs", "5"),
            Self::Objects => {
                ("Objects", "Kernel objects, memory and builds, with their costs and lifetimes", "6")
            }
            Self::Compare => ("Compare", "Before and after a change, or two recordings, side by side", "7"),
            Self::Experiments => ("Experiments", "What each change would gain, measured", "8"),
            Self::Log => ("Log", "", "9"),
            Self::Editor => ("Editor", "", "0"),
        }
    }

    /// Its place in [`GROUPS`].
    pub fn group(self) -> usize {
        GROUPS.iter().position(|group| group.tabs.contains(&self)).unwrap_or_default()
    }

    /// Whether single things are selected in it, so that their details belong beside it.
    pub fn has_details(self) -> bool {
        matches!(self, Self::Overview | Self::Timeline | Self::Commands | Self::Objects)
    }
}

/// A panel that has taken the room of its neighbours for the moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Enlarged {
    Picture,
    Tabs,
}
