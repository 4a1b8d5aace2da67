//! `drift`: the same work getting slower.
//!
//! It applies when, over 24 or more frames with equal work, or launches of one shape in a run, the kernels or the
//! frames have become a quarter slower, and never recovered. Growth that other work on the machine explains does
//! not count. Billed: up to the growth.

use itertools::Itertools;

use crate::capture::{Basis, Frame, Share, Stats};
use crate::diagnose::study::{Bill, Draft, Piece, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::Topic;
use crate::record::{Nanos, Span};
use crate::units::duration;

const FEWEST: usize = 24;

/// A series that has become slower by a quarter, and has never recovered.
struct Growth {
    /// The medians of its quarters.
    quarters: [Nanos; 4],
    /// The median of its first eighth.
    start: Nanos,
}

impl Growth {
    fn of(times: &[Nanos]) -> Option<Self> {
        if times.len() < FEWEST {
            return None;
        }
        let stats = |part: usize, of: usize| {
            Stats::of(times[part * times.len() / of..][..times.len() / of].iter().copied())
        };
        let quarters = [0, 1, 2, 3].map(|part| stats(part, 4).map_or(0, |stats| stats.median));
        let [early, _, third, late] = quarters;
        // One slow moment at the start must not hide it, so the early times' spread is taken from below.
        let below = times[..times.len() / 4].iter().map(|time| (time - early).abs());
        let is_beyond_noise = third > early + 2 * Stats::median_of(below)?;
        let never_recovers = quarters.is_sorted_by(|before, after| *after > before - before / 20);
        (never_recovers && is_beyond_noise && late - early >= early / 4 && late > early)
            .then_some(Self { quarters, start: stats(0, 8)?.median.min(early) })
    }

    /// Whether it is still a quarter without the time lost to other programs. `spans` are when the series was taken.
    fn outgrows_the_load(&self, study: &Study, spans: &[Span]) -> bool {
        let own_time = |time: Nanos, spans: &[Span]| {
            let whole = spans.iter().copied().reduce(Span::hull);
            let lost = whole.and_then(|whole| study.capture.host.crowding_in(whole)?.lost_part());
            time as f64 * (1.0 - lost.unwrap_or(0.0))
        };
        let ([early, .., late], quarter) = (self.quarters, spans.len() / 4);
        own_time(late, &spans[spans.len() - quarter..]) >= 1.25 * own_time(early, &spans[..quarter])
    }

    /// The part of `time` that has grown.
    fn excess(&self, time: Nanos) -> f64 {
        1.0 - self.start as f64 / time.max(1) as f64
    }
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    let found = match study.basis {
        Basis::Frames => in_frames(study),
        Basis::Run => in_launches(study),
    };
    found.into_iter().filter(|finding| finding.severity > Severity::Harmless).collect()
}

/// A device of its own is no slower on a busy machine.
fn needs_no_core(study: &Study, seen: &StudiedCall) -> bool {
    seen.run().is_some() && seen.command.is_some_and(|command| !study.capture.runs_on_cpu(command))
}

fn in_frames(study: &mut Study) -> Option<Finding> {
    let work = |frame: &Frame| (frame.counts.launches, frame.counts.builds);
    let counts = study.steady.iter().map(|frame| work(frame)).counts();
    let (commonest, _) = counts.into_iter().max_by_key(|&(work, count)| (count, work))?;
    let moved = |frame: &Frame| {
        frame.counts.upload_bytes.saturating_add(frame.counts.mapped_bytes).min(1 << 60) as Nanos
    };
    let usual = Stats::median_of(study.steady.iter().map(|frame| moved(frame)))?;
    let is_alike = |frame: &&Frame| work(frame) == commonest && (moved(frame) - usual).abs() <= usual / 10;
    let alike = study.steady.iter().copied().filter(is_alike).collect_vec();

    // Kernel time has none of the host's noise. Any other share must show in the frames too.
    let series = |time: &dyn Fn(&Frame) -> Nanos| Growth::of(&alike.iter().map(|it| time(it)).collect_vec());
    let frames_grow = series(&Frame::active).is_some();
    let shares =
        Share::ALL.into_iter().filter(|&it| it == Share::Kernel || (frames_grow && it != Share::Idle));
    let grown = shares.filter_map(|share| Some((share, series(&|frame| frame.charged(share))?)));
    let spans = alike.iter().map(|frame| frame.span).collect_vec();
    let grown = grown.filter(|(share, growth)| {
        study.calls.iter().any(|seen| seen.share() == Some(*share) && needs_no_core(study, seen))
            || growth.outgrows_the_load(study, &spans)
    });
    let (share, growth) = grown.max_by_key(|(_, growth)| growth.quarters[3] - growth.quarters[0])?;

    let calls =
        study.calls_where(|seen| seen.share().unwrap_or(study.capture.call_share(seen.call)) == share);
    let excess = |frame: &Frame| growth.excess(frame.charged(share));
    let mut pieces = Vec::new();
    for seen in &calls {
        let span = seen.run().filter(|_| seen.share().is_some()).unwrap_or(seen.call.span);
        pieces.push(seen.piece(span).last_part(excess(study.frames[seen.frame()])));
    }
    for frame in study.frames.iter().filter(|_| share == Share::Host) {
        pieces
            .extend(study.own_code.within(frame.span).map(|span| Piece::from(span).last_part(excess(frame))));
    }
    let bill = study.bill(pieces, Under::Nothing);
    let by_kernel =
        calls.iter().filter_map(|it| Some((study.capture.kernel_name(it.call)?, it.run()?.duration())));
    let costliest = by_kernel.into_grouping_map().sum().into_iter().max_by_key(|&(name, time)| (time, name));
    let what = match costliest {
        Some((name, _)) => format!("kernel time, mostly `{name}`,"),
        None => format!("`{}` time", share.name()),
    };
    let over = format!("{} frames with equal launches and uploads", alike.len());
    Some(describe(study, &growth, &bill, &calls, &format!("A frame's {what}"), &over))
}

/// In a run, the launches of the costliest kernel and shape are the series.
fn in_launches(study: &mut Study) -> Option<Finding> {
    let capture = study.capture;
    let timed = study.calls.iter().filter_map(|seen| {
        let shape = capture.commands.shape(seen.command?)?;
        seen.run().and(Some(((capture.kernel_name(seen.call)?, shape.global), *seen)))
    });
    let times =
        |calls: &[StudiedCall]| calls.iter().filter_map(|seen| Some(seen.run()?.duration())).collect_vec();
    let groups = timed.into_group_map().into_iter();
    let ((name, _), calls) = groups.max_by_key(|(key, calls)| (times(calls).iter().sum::<Nanos>(), *key))?;
    let growth = Growth::of(&times(&calls))?;
    let runs = calls.iter().filter_map(|seen| seen.run()).collect_vec();
    if !needs_no_core(study, &calls[0]) && !growth.outgrows_the_load(study, &runs) {
        return None;
    }
    let grown =
        |seen: &StudiedCall| seen.run().map(|run| seen.piece(run).last_part(growth.excess(run.duration())));
    let bill = study.bill(calls.iter().filter_map(grown), Under::Nothing);
    let over = format!("{} launches of one shape", calls.len());
    Some(describe(study, &growth, &bill, &calls, &format!("A launch of `{name}`"), &over))
}

fn describe(
    study: &Study,
    growth: &Growth,
    bill: &Bill,
    calls: &[StudiedCall],
    what: &str,
    over: &str,
) -> Finding {
    let [early, .., late] = growth.quarters.map(duration);
    let finding = study.finding(Draft {
        rule: "drift",
        title: "The same work gets slower and slower".into(),
        role: Role::Fault,
        cost: Cost::AtMost(bill.time),
        bill: Some(bill),
        calls,
        summary: format!("{what} has grown from {early} to {late}."),
        evidence: format!(
            "Medians of the four quarters of {over}: {}.",
            growth.quarters.map(duration).join(", ")
        ),
    });
    // It may be the machine's doing or the content's, so only growth that doubles the time is a problem.
    let has_doubled = growth.quarters[3] >= 2 * growth.quarters[0];
    let severity = if has_doubled { study.severity(bill.time) } else { finding.severity };
    study.advise(Finding { severity, ..finding }, Topic::Drift)
}
