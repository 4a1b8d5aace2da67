//! `bad-timestamps`: device times that cannot be trusted.

use itertools::Itertools;

use crate::diagnose::study::{Draft, Study};
use crate::diagnose::{Cost, Finding, Role};
use crate::record::Missing;

pub fn check(study: &mut Study) -> Vec<Finding> {
    let work = study.calls.iter().filter(|seen| seen.share().is_some());
    let untimed = work.clone().filter_map(|seen| Some((*seen, seen.command?.stamps().err()?)));
    let (calls, reasons): (Vec<_>, Vec<_>) = untimed
        .filter(|(_, why)| {
            matches!(
                why,
                Missing::NotProvided | Missing::Placeholders | Missing::OutOfOrder | Missing::ClockDisagrees
            )
        })
        .unzip();
    let Some(reason) = reasons
        .iter()
        .counts()
        .into_iter()
        .max_by_key(|&(why, count)| (count, why))
        .map(|(why, _)| why.reason())
    else {
        return Vec::new();
    };
    let summary = format!("Device times are unknown: {reason}.");
    let evidence = format!(
        "{} of {} commands have no usable times. Waits for them are shown as `unknown`.",
        calls.len(),
        work.count()
    );
    let fix = "Counts and host times still hold. For device times, update the driver or use another.";
    let finding = study.finding(Draft {
        rule: "bad-timestamps",
        title: "The driver's times cannot be used".into(),
        role: Role::Remark,
        cost: Cost::Unknown,
        bill: None,
        calls: &calls,
        summary,
        evidence,
    });
    vec![Finding { fix: fix.into(), ..finding }]
}
