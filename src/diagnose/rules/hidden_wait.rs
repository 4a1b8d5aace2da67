//! `hidden-wait`: a transfer that looks slow because it waits for something else. It bills nothing.

use itertools::Itertools;

use crate::capture::{Share, first_launch};
use crate::diagnose::spans::SpanSet;
use crate::diagnose::study::{Draft, StudiedCall, Study};
use crate::diagnose::{Cost, Finding, Role};
use crate::record::{Nanos, Span};
use crate::units::duration;

pub fn check(study: &mut Study) -> Vec<Finding> {
    let capture = study.capture;
    let waiting = |seen: &StudiedCall| {
        let command = seen
            .command
            .filter(|command| command.share() != Some(Share::Kernel) && capture.waits_in(seen.call))?;
        let waiting = Span::new(seen.call.span.start, capture.commands.unblocked_at(command)?.max(0))
            .intersect(seen.call.span);
        (waiting.duration() * 2 > seen.call.span.duration()).then_some(waiting)
    };
    let calls = study.calls.iter().filter(|seen| waiting(seen).is_some()).copied().collect_vec();
    let waits: SpanSet = calls.iter().filter_map(waiting).collect();

    // What ran, or was being compiled, during those waits.
    let causes = study.calls.iter().filter_map(|seen| {
        let name = capture.kernel_name(seen.call)?;
        let compile = seen.call.command().and_then(|id| first_launch::inferred_compile(capture, id));
        Some([
            seen.run().map(|run| (("the kernel", name), run)),
            compile.map(|span| (("the compilation of", name), span)),
        ])
    });
    let causes = causes
        .flatten()
        .flatten()
        .map(|(cause, span)| (cause, waits.time_within(span)))
        .into_grouping_map()
        .sum();
    let explained = study.in_a_frame(causes.values().sum::<Nanos>());
    let Some(((what, name), _)) = causes.into_iter().max_by_key(|&(cause, time)| (time, cause)) else {
        return Vec::new();
    };
    let whole = study.time_of(&calls.iter().map(|seen| seen.call.span).collect());
    let own = study.time_of(&calls.iter().filter_map(StudiedCall::run).collect());
    if explained * 2 < whole || whole * 10 < study.frame_time || explained < study.negligible() {
        return Vec::new();
    }
    let api = calls.iter().map(|seen| (seen.call.api, seen.call.span.duration())).into_grouping_map().sum();
    let api = api.into_iter().max_by_key(|&(api, time)| (time, api)).map_or("", |(api, _)| api.name());
    let summary = format!("{api} looks slow ({}), but mostly waits for {what} `{name}`.", study.each(whole));
    let evidence = format!(
        "Its own transfer takes {}. A stopwatch around the call would blame it for the work queued before \
         it.",
        duration(own)
    );
    let fix = format!("Leave the transfer alone: the time belongs to {what} `{name}`.");
    let finding = study.finding(Draft {
        rule: "hidden-wait",
        title: format!("A transfer takes the blame for {what} `{name}`"),
        role: Role::Remark,
        cost: Cost::Nothing,
        bill: None,
        calls: &calls,
        summary,
        evidence,
    });
    vec![Finding { fix, ..finding }]
}
