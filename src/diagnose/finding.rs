//! What a rule says.

use serde::Serialize;

use crate::capture::CallRef;
use crate::record::{Fix, Nanos, Site};
use crate::units;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Harmless,
    Note,
    Problem,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Harmless => "harmless",
            Self::Note => "note",
            Self::Problem => "problem",
        }
    }
}

/// Time in a frame, or in the run if that is the one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// Recorded time that is billed to this cause and to no other.
    Measured(Nanos),
    /// Worked out from recorded times, with an assumption that the finding states.
    Estimated(Nanos),
    /// This much time is involved. How much of it a fix wins back takes an experiment.
    AtMost(Nanos),
    /// It costs the steady frames nothing, or explains time that is billed elsewhere.
    Nothing,
    Unknown,
}

impl Cost {
    /// None if it is unknown.
    pub fn time(self) -> Option<Nanos> {
        match self {
            Self::Measured(time) | Self::Estimated(time) => Some(time),
            Self::Nothing => Some(0),
            Self::AtMost(_) | Self::Unknown => None,
        }
    }

    /// The most that is at stake. None if it is unknown.
    pub fn stake(self) -> Option<Nanos> {
        if let Self::AtMost(time) = self { Some(time) } else { self.time() }
    }

    /// Such as `41.2 ms` or `up to 1.20 ms`. Empty if there is no figure to give.
    pub fn text(self) -> String {
        match self {
            Self::Measured(time) => units::duration(time),
            Self::Estimated(time) => format!("about {}", units::duration(time)),
            Self::AtMost(time) => format!("up to {}", units::duration(time)),
            Self::Nothing | Self::Unknown => String::new(),
        }
    }
}

/// What a finding is to the program's author.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Something with a known fix.
    Fault,
    /// What holds the time that no fault explains. Its title says what sets the pace.
    Limit,
    /// Something to know, which the author cannot or need not change.
    Remark,
}

/// Findings come in this order, and then by what is at stake. A cause stands before its consequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Stuck,
    FailedBuild,
    FailedCall,
    /// A call that the program ended in, just after another thread's had failed.
    CutShort,
    NothingLaunched,
    Leak,
    ByStake,
}

/// A line of the program, and its part of a finding's cost if that is known.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub site: Site,
    pub time: Option<Nanos>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub rule: &'static str,
    /// A clause in plain words, without a full stop, such as `The same program is built again`.
    pub title: String,
    pub role: Role,
    pub precedence: Precedence,
    pub severity: Severity,
    pub cost: Cost,
    /// What it is ranked by. It follows the cost unless a rule says otherwise.
    pub stake: Option<Nanos>,
    pub summary: String,
    pub evidence: String,
    /// Costliest first.
    pub places: Vec<Place>,
    pub fix: String,
    /// Calls that show it, in order, from the latest frames. Their commands belong to the evidence too.
    pub calls: Vec<CallRef>,
    /// For the built-in pipeline: the switches that mend it, as `Strategy::assign` reads them.
    pub switches: Option<&'static str>,
    /// For a traced program: the change inside it that would show what mending this wins.
    pub to_try: Option<Fix>,
}

impl Finding {
    /// The evidence for those who get no table of places.
    pub fn evidence_with_places(&self) -> String {
        let places: Vec<_> = self.places.iter().map(|place| place.site.to_string()).collect();
        if places.is_empty() {
            self.evidence.clone()
        } else {
            format!("{} At {}.", self.evidence, units::listed(&places))
        }
    }
}
