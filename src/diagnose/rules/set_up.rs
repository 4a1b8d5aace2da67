//! `set-up` and `warm-up`: what a program pays once, against its real work.
//!
//! `set-up`: loading drivers, contexts, builds and first launches take most of a run, or over 85% of one with
//! frames. It names programs that were built and never launched. It is a limit. Billed: up to that time, in a run.
//!
//! `warm-up`: the first frames pay for these things. Billed: nothing: it is paid once.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::capture::{Basis, BuildEntry, Capture, Frame, SetUpKind, SetUpStep, kernels, set_up};
use crate::diagnose::spans::SpanSet;
use crate::diagnose::study::{Bill, Draft, Piece, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::Topic;
use crate::record::{Api, Nanos, Object, Span};
use crate::units::{count, duration, listed};
use crate::wording;

/// A pause that a person notices.
const NOTICEABLE_NS: Nanos = 100_000_000;
/// A run with frames is mostly set-up from this percentage.
const MOSTLY_PERCENT: Nanos = 85;
/// With this many frames, a run is a sample of a stream, and its frames matter more than its set-up.
const STREAM_FRAMES: usize = 10;

/// The time of each kind, longest first. No instant is in two.
struct Paid {
    parts: Vec<(SetUpKind, Nanos)>,
    bill: Bill,
}

impl Paid {
    fn total(&self) -> Nanos {
        self.parts.iter().map(|(_, time)| time).sum()
    }

    fn list(&self) -> String {
        self.parts
            .iter()
            .map(|&(kind, time)| format!("{} {}", duration(time), wording::set_up_activity(kind)))
            .join(", ")
    }
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    match study.basis {
        _ if study.steady.is_empty() => Vec::new(),
        Basis::Run => of_run(study).into_iter().collect(),
        Basis::Frames => of_frames(study),
    }
}

fn of_run(study: &mut Study) -> Option<Finding> {
    let mut steps = set_up::set_up_in(study.capture, study.frames.first()?.span);
    steps.retain(|step| step.kind != SetUpKind::Buffers);
    let mut paid = Paid { parts: Vec::new(), bill: Bill::default() };
    for kind in SetUpKind::ALL {
        let pieces =
            steps.iter().filter(|it| it.kind == kind).map(|it| Piece { site: it.site, span: it.span });
        let bill = study.bill(pieces, Under::Kernels);
        if bill.time > 0 {
            paid.parts.push((kind, bill.time));
        }
        paid.bill = paid.bill.and(bill);
    }
    paid.parts.sort_by_key(|&(_, time)| -time);
    study.set_up_time = paid.total();
    let unused = Unused::of(study.capture);
    let rest = study.frame_time - study.start_up;
    let work = study.time_of(&study.device_runs);
    let stands_out = paid.total() * 2 > rest || unused.time * 10 > rest;
    let is_the_largest = paid.total() > work.max(study.time_of(&study.own_code)) && !has_many_commands(study);
    if study.capture.totals.launches == 0 || !(stands_out || is_the_largest) {
        return None;
    }
    let finding = describe(study, &paid, &steps, &unused, study.frame_time, Cost::AtMost(paid.total()));
    Some(Finding { evidence: format!("{}{}", finding.evidence, real_work(study, work)), ..finding })
}

/// Then the cost of making them may be the largest part, which a later rule finds.
fn has_many_commands(study: &Study) -> bool {
    study.calls.iter().filter(|seen| seen.command.is_some()).count() > 1_000
}

fn real_work(study: &Study, work: Nanos) -> String {
    let kernels =
        study.frames.first().map(|run| kernels::kernel_table(study.capture, run.span)).unwrap_or_default();
    match kernels.first().and_then(|kernel| Some((&kernel.name, kernel.times?.total))) {
        Some((name, time)) => format!(
            " The device works for {} in all; its costliest kernel is `{name}`, with {}.",
            duration(work),
            duration(time)
        ),
        None => String::new(),
    }
}

fn of_frames(study: &Study) -> Vec<Finding> {
    let capture = study.capture;
    let steps_of = |frames: &[&Frame]| {
        frames.iter().flat_map(|it| set_up::set_up_in(capture, it.calls_span())).collect_vec()
    };
    let (steps, recurring) = (steps_of(&study.warm_up), steps_of(&study.frames));
    let mut paid = Paid { parts: Vec::new(), bill: Bill::default() };
    let mut counted = SpanSet::default();
    for kind in SetUpKind::ALL {
        let spans = |steps: &[SetUpStep]| {
            steps.iter().filter(|it| it.kind == kind).map(|it| it.span).collect::<SpanSet>()
        };
        let own = spans(&steps).without(&counted);
        // Only what goes beyond the steady frames' own share of these things is paid once.
        let once = own.time() - study.time_of(&spans(&recurring)) * study.warm_up.len() as Nanos;
        if once > 0 {
            paid.parts.push((kind, once));
        }
        counted = counted.with(&own);
    }
    paid.parts.sort_by_key(|&(_, time)| -time);
    let mut findings: Vec<_> = warm_up(study, &paid, &steps).into_iter().collect();

    paid.parts.retain(|&(kind, _)| kind != SetUpKind::Buffers);
    let start = study.warm_up.first().map_or(0, |first| first.span.start);
    let run =
        if start == 0 && !study.is_pipeline() { capture.end.as_ref().map_or(0, |_| capture.now) } else { 0 };
    if run > 0 && paid.total() > run / 100 * MOSTLY_PERCENT {
        let unused = Unused::of(capture);
        let mut finding = describe(study, &paid, &steps, &unused, run, Cost::Nothing);
        finding.evidence += &format!(
            " The steady frames take {} in all.",
            duration(study.steady.iter().map(|it| it.wall()).sum())
        );
        if capture.frames().len() < STREAM_FRAMES || unused.time * 2 > run {
            // Shared out, it exceeds any frame.
            finding.stake = Some(study.frame_time);
        }
        // That one says it all.
        for warm_up in &mut findings {
            warm_up.severity = Severity::Harmless;
        }
        findings.push(finding);
    }
    findings
}

fn calls_of<'a>(study: &Study<'a>, steps: &[SetUpStep]) -> Vec<StudiedCall<'a>> {
    let longest = steps.iter().map(|step| step.span.duration()).max().unwrap_or(0);
    let notable = steps.iter().filter(|step| step.span.duration() >= longest / 10);
    notable.filter_map(|step| StudiedCall::outside_frames(study.capture, step.call)).collect()
}

fn warm_up(study: &Study, paid: &Paid, steps: &[SetUpStep]) -> Option<Finding> {
    let (largest, _) = paid.parts.first().filter(|_| paid.total() > study.frame_time / 2)?;
    let frames = count(study.warm_up.len() as u64, "frame");
    let finding = study.finding(Draft {
        rule: "warm-up",
        title: "The first frames pay for set-up".into(),
        role: Role::Remark,
        cost: Cost::Nothing,
        bill: None,
        calls: &calls_of(study, steps),
        summary: format!(
            "Warm-up ({frames}) pays {} to OpenCL that steady frames do not, mostly for {}.",
            duration(paid.total()),
            wording::set_up_activity(*largest)
        ),
        evidence: paid.list() + ".",
    });
    let severity = if paid.total() < NOTICEABLE_NS { Severity::Harmless } else { Severity::Note };
    Some(study.advise(Finding { severity, ..finding }, Topic::WarmUp))
}

fn describe(
    study: &Study,
    paid: &Paid,
    steps: &[SetUpStep],
    unused: &Unused,
    run: Nanos,
    cost: Cost,
) -> Finding {
    let mostly = paid.parts.first().map_or("", |&(kind, _)| wording::set_up_activity(kind));
    let verb = match study.basis {
        Basis::Frames => "takes most of this short run",
        Basis::Run if paid.total() * 2 > run => "sets the pace",
        Basis::Run => "takes the most time",
    };
    let is_mostly_unused = unused.time * 2 > paid.total();
    let finding = study.finding(Draft {
        rule: "set-up",
        title: match is_mostly_unused {
            true => format!("Set-up {verb}, mostly building programs that are never launched"),
            false => format!("Set-up {verb}, mostly {mostly}"),
        },
        role: Role::Limit,
        cost,
        bill: Some(&paid.bill),
        calls: &calls_of(study, steps),
        summary: format!(
            "It takes {} of the {} run ({}%).",
            duration(paid.total()),
            duration(run),
            i128::from(paid.total()) * 100 / i128::from(run.max(1))
        ),
        evidence: format!("{}.{}", paid.list(), unused.sentence()),
    });
    study.advise(finding, if unused.time * 10 > paid.total() { Topic::UnusedPrograms } else { Topic::SetUp })
}

/// Programs that were built, and none of whose kernels was launched.
struct Unused {
    names: Vec<String>,
    time: Nanos,
}

impl Unused {
    fn of(capture: &Capture) -> Self {
        let digest = |id| match capture.objects.get(id)?.object {
            Object::Program { digest, .. } => Some(digest),
            _ => None,
        };
        let kernels = capture.objects.iter().filter_map(|(_, entry)| match entry.object {
            Object::Kernel { program, name, .. } => Some((program, (name, entry.uses))),
            _ => None,
        });
        let kernels = kernels.into_group_map();
        let is_launched = |id| kernels.get(id).is_some_and(|all| all.iter().any(|&(_, uses)| uses > 0));
        let launched: FxHashSet<_> =
            kernels.keys().filter(|id| is_launched(*id)).filter_map(|&id| digest(id)).collect();
        // A program that is compiled for a link, or built for its binary, is used under another name.
        let exported: FxHashSet<_> = (capture.threads.iter().flat_map(|lane| lane.slice(Span::ALL).1))
            .filter(|call| call.api == Api::GetProgramBinary)
            .filter_map(|call| call.object())
            .filter(|id| !kernels.contains_key(id))
            .collect();
        let reloads =
            capture.objects.iter().any(|(_, it)| matches!(it.object, Object::Program { source: None, .. }));
        let is_unused = |build: &&BuildEntry| {
            build.status == 0
                && capture.call(build.call).is_some_and(|call| call.api != Api::CompileProgram)
                && digest(build.program).is_some_and(|digest| !launched.contains(&digest))
                && !(reloads && exported.contains(&build.program))
        };
        let builds = capture.objects.builds.iter().filter(is_unused).collect_vec();
        let name = |build: &&BuildEntry| match kernels.get(&build.program).and_then(|all| all.first()) {
            Some(&(name, _)) => format!("`{}`", capture.text(name)),
            None => first_kernel_in_source(capture, build).unwrap_or("one without kernel objects".into()),
        };
        let time = builds.iter().map(|build| build.span).collect::<SpanSet>().time();
        Self { names: builds.iter().map(name).collect(), time }
    }

    fn sentence(&self) -> String {
        if self.names.is_empty() {
            return String::new();
        }
        let (programs, time) = (count(self.names.len() as u64, "program"), duration(self.time));
        format!(" Built and never launched: {programs} ({time}), with {}.", listed(&self.names))
    }
}

fn first_kernel_in_source(capture: &Capture, build: &BuildEntry) -> Option<String> {
    let Object::Program { source: Some(source), .. } = capture.objects.get(build.program)?.object else {
        return None;
    };
    let words =
        capture.text(source).split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty());
    let mut rest =
        words.skip_while(|word| !matches!(*word, "kernel" | "__kernel")).skip_while(|&it| it != "void");
    Some(format!("`{}`", rest.nth(1)?))
}
