//! The JSON report's `findings`.

use crate::diagnose::{self, Cost, Severity};
use crate::record::to_ms;

#[derive(serde::Serialize)]
pub struct Finding {
    rule: &'static str,
    title: String,
    severity: Severity,
    stake_ms: Option<f64>,
    cost_ms_per_frame: Option<f64>,
    estimated: bool,
    at_most_ms_per_frame: Option<f64>,
    summary: String,
    evidence: String,
    places: Vec<Place>,
    fix: String,
    #[serde(rename = "try")]
    to_try: Option<String>,
}

#[derive(serde::Serialize)]
struct Place {
    function: String,
    file: Option<String>,
    line: Option<u32>,
    ms: Option<f64>,
}

impl From<diagnose::Place> for Place {
    fn from(diagnose::Place { site, time }: diagnose::Place) -> Self {
        Self { function: site.function, file: site.file, line: site.line, ms: time.map(to_ms) }
    }
}

impl From<diagnose::Finding> for Finding {
    fn from(finding: diagnose::Finding) -> Self {
        Self {
            evidence: finding.evidence_with_places(),
            rule: finding.rule,
            title: finding.title,
            severity: finding.severity,
            stake_ms: finding.stake.map(to_ms),
            cost_ms_per_frame: finding.cost.time().map(to_ms),
            estimated: matches!(finding.cost, Cost::Estimated(_)),
            at_most_ms_per_frame: if let Cost::AtMost(time) = finding.cost {
                Some(to_ms(time))
            } else {
                None
            },
            summary: finding.summary,
            places: finding.places.into_iter().map(Place::from).collect(),
            fix: finding.fix,
            to_try: finding.to_try.map(|fix| fix.to_string()),
        }
    }
}
