//! The findings, as the terminal summary gives them.

use crate::capture::Capture;
use crate::diagnose::{Scope, Severity, findings};

const WIDTH: usize = 100;
const INDENT: &str = "    ";

pub fn section(capture: &Capture) -> String {
    let findings = findings(capture, Scope::REPORT);
    if findings.is_empty() {
        return String::new();
    }
    let mut text = "Findings, costliest first:\n".to_owned();
    for finding in findings {
        let cost =
            Some(finding.cost.text()).filter(|cost| !cost.is_empty()).map(|cost| format!(", {cost} a frame"));
        text += &format!("  {} ({}{})\n", finding.rule, finding.severity.name(), cost.unwrap_or_default());
        text += &wrapped(&finding.summary);
        if finding.severity != Severity::Harmless {
            text += &(wrapped(&finding.evidence) + &wrapped(&format!("Fix: {}", finding.fix)));
        }
    }
    text
}

fn wrapped(paragraph: &str) -> String {
    let mut lines = vec![INDENT.to_owned()];
    for word in paragraph.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line == INDENT => *line += word,
            Some(line) if line.chars().count() + word.chars().count() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("{INDENT}{word}")),
        }
    }
    lines.join("\n") + "\n"
}
