//! The findings, as the terminal summary gives them.

use super::table::{and_more, row, shell_word, table, wrapped};
use crate::capture::Basis;
use crate::diagnose::{Diagnosis, Finding, Severity};
use crate::units::duration;

const INDENT: &str = "    ";
const MOST_PLACES: usize = 6;

/// Every finding, whole.
pub fn section(diagnosis: &Diagnosis) -> String {
    if diagnosis.findings.is_empty() {
        return String::new();
    }
    let mut text = "Findings, most at stake first:\n".to_owned();
    for finding in &diagnosis.findings {
        text += &(headline(finding, diagnosis.basis) + &paragraph(&finding.summary));
        if finding.severity != Severity::Harmless {
            text += &(paragraph(&finding.evidence) + &places(finding, MOST_PLACES) + &fix(finding));
        }
    }
    text
}

/// Its title, cost, severity and rule.
pub fn headline(finding: &Finding, basis: Basis) -> String {
    let cost = match (finding.cost.text(), basis) {
        (cost, _) if cost.is_empty() => cost,
        (cost, Basis::Frames) => format!(": {cost} a frame"),
        (cost, Basis::Run) => format!(": {cost}"),
    };
    let text = format!("{}{cost} [{}, {}]", finding.title, finding.rule, finding.severity.name());
    wrapped(&text, "- ", "  ")
}

pub fn paragraph(text: &str) -> String {
    wrapped(text, INDENT, INDENT)
}

pub fn fix(finding: &Finding) -> String {
    let to_try = finding.to_try.as_ref().map(|fix| {
        let flags =
            fix.with_companions().iter().map(|fix| format!("--fix {} ", shell_word(fix))).collect::<String>();
        format!("{INDENT}Try it: clscope whatif {flags}-- PROGRAM\n")
    });
    paragraph(&format!("Fix: {}", finding.fix)) + &to_try.unwrap_or_default()
}

/// The costliest lines.
pub fn places(finding: &Finding, most: usize) -> String {
    let mut rows = Vec::new();
    for place in finding.places.iter().take(most) {
        let time = place.time.map(duration).unwrap_or_default();
        rows.push(row([&"", &time, &place.site.place(), &place.site.function]));
    }
    let more = and_more(finding.places.len(), most);
    table("lrll", &rows) + if more.is_empty() { "" } else { INDENT } + &more
}
