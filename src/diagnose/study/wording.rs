//! Puts what a rule has found into words, for frames or for a run.

use itertools::Itertools;

use super::{Bill, StudiedCall, Study};
use crate::capture::Basis;
use crate::diagnose::dialect::majority;
use crate::diagnose::{Cost, Finding, Place, Precedence, Role, Severity};
use crate::libraries::{Library, Topic};
use crate::record::Nanos;
use crate::units::{self, count, plural};

const MOST_EVIDENCE: usize = 2_000;
const MOST_PLACES: usize = 20;

/// What a rule has to say. The rest of a finding follows from it.
pub struct Draft<'a> {
    pub rule: &'static str,
    pub title: String,
    pub role: Role,
    pub cost: Cost,
    /// Where the cost lies. Without one, the places are those of `calls`, with no times.
    pub bill: Option<&'a Bill>,
    pub calls: &'a [StudiedCall<'a>],
    pub summary: String,
    pub evidence: String,
}

/// How to mend something.
pub struct Advice<'a> {
    pub topic: Topic,
    /// What the advice names, if it names something.
    pub subject: &'a str,
    /// For the built-in pipeline. Empty if no switch mends it.
    pub switches: &'static str,
}

impl From<Topic> for Advice<'_> {
    fn from(topic: Topic) -> Self {
        Self { topic, subject: "", switches: "" }
    }
}

impl Study<'_> {
    /// Such as `3 builds in each frame`, `1 build every 12 frames` or `3 builds in the run`.
    pub fn how_often(&self, total: usize, noun: &str) -> String {
        if self.basis == Basis::Run {
            return format!("{} in the run", count(total as u64, noun));
        }
        match total as f64 / self.frames.len().max(1) as f64 {
            mean @ ..0.6 => format!("1 {noun} every {:.0} frames", 1.0 / mean),
            mean if mean >= 10.0 || (mean - mean.round()).abs() <= 0.1 => {
                format!("{} in each frame", count(mean.round() as u64, noun))
            }
            mean => format!("{mean:.1} {} in each frame", plural(noun)),
        }
    }

    /// Such as `1.20 ms a frame`, or `1.20 ms` in a run.
    pub fn each(&self, time: Nanos) -> String {
        units::duration(time) + if self.basis == Basis::Run { "" } else { " a frame" }
    }

    /// Such as `6.22 MB a frame`, of a total over the studied frames.
    pub fn bytes_each(&self, total: u64) -> String {
        units::bytes(total / self.frames.len().max(1) as u64)
            + if self.basis == Basis::Run { "" } else { " a frame" }
    }

    /// Such as `34% of a frame`.
    pub fn part(&self, time: Nanos) -> String {
        let whole = if self.basis == Basis::Run { "the run" } else { "a frame" };
        match 100.0 * time as f64 / self.frame_time.max(1) as f64 {
            ..1.0 => format!("under 1% of {whole}"),
            part => format!("{:.0}% of {whole}", part.min(100.0)),
        }
    }

    /// Starts a finding whose severity follows its cost.
    pub fn finding(&self, draft: Draft) -> Finding {
        let Draft { rule, title, role, mut cost, bill, calls, summary, evidence } = draft;
        if let (Cost::Measured(time), Basis::Run, ..0.999) = (cost, self.basis, self.frames_read) {
            // Only the end of a very long run was read.
            cost = Cost::Estimated(time);
        }
        let severity = match (cost, role) {
            (Cost::Measured(time) | Cost::Estimated(time), Role::Fault) => self.severity(time),
            (Cost::Measured(time) | Cost::Estimated(time) | Cost::AtMost(time), _) => {
                self.severity(time).min(Severity::Note)
            }
            (Cost::Nothing | Cost::Unknown, _) => Severity::Note,
        };
        Finding {
            rule,
            title,
            role,
            precedence: Precedence::ByStake,
            severity,
            cost,
            stake: cost.stake(),
            summary,
            evidence,
            places: self.places(bill, calls),
            fix: String::new(),
            calls: calls[calls.len().saturating_sub(MOST_EVIDENCE)..].iter().map(|seen| seen.at).collect(),
            switches: None,
            to_try: None,
        }
    }

    /// Completes a finding with the advice that suits the program, or with the word that none is needed.
    pub fn advise<'b>(&self, finding: Finding, advice: impl Into<Advice<'b>>) -> Finding {
        let Advice { topic, subject, switches } = advice.into();
        if finding.severity == Severity::Harmless {
            return Finding { fix: "Nothing: this is harmless here.".into(), ..finding };
        }
        let library = self.library_of(&finding);
        let mut fix = library.advice(topic, subject);
        let switches = Some(switches).filter(|switches| self.is_pipeline() && !switches.is_empty());
        if let Some(switches) = switches {
            fix = format!("Set {}. In your own code: {}", switches.replace(',', " and "), lowercased(&fix));
        } else if let (Library::Other, Role::Fault, Some(place)) =
            (library, finding.role, finding.places.first())
        {
            fix = format!("Inside {}, which makes these calls: {}", place.site.function, lowercased(&fix));
        }
        Finding { fix, switches, ..finding }
    }

    /// Who made most of a finding's calls.
    pub fn library_of(&self, finding: &Finding) -> Library {
        let sites = finding.calls.iter().filter_map(|&at| self.capture.call(at)?.site());
        match self.is_pipeline() {
            true => Library::None,
            false => majority(sites.map(|id| (self.capture.site(id), 1))).unwrap_or(self.library),
        }
    }

    fn places(&self, bill: Option<&Bill>, calls: &[StudiedCall]) -> Vec<Place> {
        let billed = bill.into_iter().flat_map(|bill| &bill.by_site).map(|(&site, &time)| (site, Some(time)));
        let mut sites = billed.sorted_by_key(|&(site, time)| (std::cmp::Reverse(time), site)).collect_vec();
        if sites.is_empty() {
            let counts = calls.iter().filter_map(|seen| seen.call.site()).counts();
            let commonest =
                counts.into_iter().sorted_by_key(|&(site, count)| (std::cmp::Reverse(count), site));
            sites.extend(commonest.map(|(site, _)| (site, None)));
        }
        let place = |(site, time)| Place { site: self.capture.site(site).clone(), time };
        sites.into_iter().take(MOST_PLACES).map(place).collect()
    }
}

/// For the middle of a sentence. Names such as `OpenCV` stay as they are.
pub fn lowercased(sentence: &str) -> String {
    let first_word = sentence.split(' ').next().unwrap_or_default();
    let mut letters = sentence.chars();
    match letters.next() {
        Some(first) if !first_word.chars().skip(1).any(char::is_uppercase) => {
            first.to_lowercase().chain(letters).collect()
        }
        _ => sentence.into(),
    }
}
