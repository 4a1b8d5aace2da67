//! What a rule says.

use serde::Serialize;

use crate::capture::CallRef;
use crate::record::Nanos;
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

/// Time per steady frame.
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

    /// Such as `41.2 ms` or `up to 1.20 ms`. Empty if there is no figure to give.
    pub fn text(self) -> String {
        match self {
            Self::Measured(time) => format!("{} ms", units::ms(time)),
            Self::Estimated(time) => format!("about {} ms", units::ms(time)),
            Self::AtMost(time) => format!("up to {} ms", units::ms(time)),
            Self::Nothing | Self::Unknown => String::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    pub cost: Cost,
    pub summary: String,
    pub evidence: String,
    pub fix: String,
    /// Calls that show it, in order, from the latest frames. Their commands belong to the evidence too.
    pub calls: Vec<CallRef>,
    /// For the built-in pipeline: the switches that mend it, as `Strategy::assign` reads them.
    pub switches: Option<&'static str>,
}

impl Finding {
    /// Its place in the list, as a time. A finding without a price goes first if it is a problem, and
    /// otherwise after all whose cost is more than `negligible`.
    pub(super) fn rank(&self, negligible: Nanos) -> Nanos {
        match (self.cost, self.severity) {
            (Cost::Measured(time) | Cost::Estimated(time), _) | (Cost::AtMost(time), Severity::Problem) => {
                time
            }
            (Cost::Nothing, _) | (_, Severity::Harmless) => 0,
            (Cost::Unknown, Severity::Problem) => Nanos::MAX,
            (Cost::AtMost(_) | Cost::Unknown, Severity::Note) => negligible,
        }
    }
}
