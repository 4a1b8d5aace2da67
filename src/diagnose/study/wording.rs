//! Puts what a rule has found into words.

use itertools::Itertools;

use super::{Seen, Study};
use crate::diagnose::dialect::Dialect;
use crate::diagnose::{Cost, Finding, Severity};
use crate::record::Nanos;
use crate::units::{count, listed, plural};

const MOST_EVIDENCE: usize = 2_000;

/// How to mend something: with the pipeline's switches (if any do), in plain OpenCL, and in OpenCV.
pub struct Advice<'a> {
    pub switches: &'static str,
    pub opencl: &'a str,
    pub opencv: &'a str,
}

impl<'a> Advice<'a> {
    /// The same for every program, with no switch.
    pub fn for_all(fix: &'a str) -> Self {
        Self { switches: "", opencl: fix, opencv: fix }
    }
}

impl Study<'_> {
    /// Such as `3 builds` or `0.5 builds`, in a frame.
    pub fn per_frame(&self, total: usize, noun: &str) -> String {
        match total as f64 / self.frames.len().max(1) as f64 {
            // A trace's last frame may lack what the others do for the next one.
            mean if mean >= 10.0 || (mean - mean.round()).abs() <= mean.min(1.0) / 10.0 => {
                count(mean.round() as u64, noun)
            }
            mean => format!("{mean:.1} {}", plural(noun)),
        }
    }

    /// A sentence that clears the host's use of OpenCL, unless a rule has found that to be a problem.
    pub fn acquittal(&self) -> &'static str {
        if self.severity(self.billed_time) == Severity::Problem { "" } else { " Overhead is not the cause." }
    }

    /// Such as `34%`, of a usual frame.
    pub fn percent(&self, time: Nanos) -> String {
        match 100.0 * time as f64 / self.frame_time.max(1) as f64 {
            ..1.0 => "under 1%".into(),
            part => format!("{:.0}%", part.min(100.0)),
        }
    }

    /// Starts a finding whose severity follows its cost. Its evidence names the lines that made `calls`.
    pub fn finding(
        &self,
        rule: &'static str,
        cost: Cost,
        calls: &[Seen],
        summary: String,
        evidence: String,
    ) -> Finding {
        let severity = match cost {
            Cost::Measured(time) | Cost::Estimated(time) => self.severity(time),
            Cost::AtMost(time) => self.severity(time).min(Severity::Note),
            Cost::Nothing | Cost::Unknown => Severity::Note,
        };
        let latest = &calls[calls.len().saturating_sub(MOST_EVIDENCE)..];
        let (evidence, calls) = (evidence + &self.places(calls), latest.iter().map(|seen| seen.at).collect());
        Finding { rule, severity, cost, summary, evidence, fix: String::new(), calls, switches: None }
    }

    /// Completes a finding with the advice that suits the program, or with the word that none is needed.
    pub fn advise(&self, finding: Finding, advice: Advice) -> Finding {
        let calls = finding.calls.iter().filter_map(|&at| self.capture.call(at));
        let fix = match (finding.severity, self.dialect.at(self.capture, calls)) {
            (Severity::Harmless, _) => "Nothing: this is harmless here. Look elsewhere for your time.".into(),
            (_, Dialect::Engine) if !advice.switches.is_empty() => format!(
                "Set {}. In your own code: {}",
                advice.switches.replace(',', " and "),
                lowercased(advice.opencl)
            ),
            (_, Dialect::OpenCv) => advice.opencv.into(),
            _ => advice.opencl.into(),
        };
        let applies = self.dialect == Dialect::Engine && finding.severity != Severity::Harmless;
        Finding {
            fix,
            switches: Some(advice.switches).filter(|switches| applies && !switches.is_empty()),
            ..finding
        }
    }

    /// A sentence that names the sites at which these calls spent the most time.
    fn places(&self, calls: &[Seen]) -> String {
        let timed = calls.iter().filter_map(|seen| Some((seen.call.site()?, seen.call.span.duration())));
        let sites = timed.into_grouping_map().sum().into_iter().sorted_by_key(|&(site, time)| (-time, site));
        let names: Vec<_> = sites.map(|(site, _)| self.capture.site(site).to_string()).collect();
        if names.is_empty() || self.dialect == Dialect::Engine {
            String::new()
        } else {
            format!(" At {}.", listed(&names))
        }
    }
}

fn lowercased(sentence: &str) -> String {
    let mut letters = sentence.chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}
