//! The frames that the rules look at, and the ledger in which they bill time.

use itertools::Itertools;

use super::spans::SpanSet;
use super::{Cost, Finding, Severity};
use crate::capture::{CallEntry, CallRef, Capture, CommandEntry, Frame, Share, Stats};
use crate::record::{Device, Nanos, Object, ObjectId, Producer, Span};

/// A cost is harmless below this part of a frame, or below `HARMLESS_NS`.
const HARMLESS_DIVISOR: Nanos = 50;
const HARMLESS_NS: Nanos = 20_000;
/// A cost is a problem from this part of a frame, if it is also at least `PROBLEM_NS`.
const PROBLEM_DIVISOR: Nanos = 10;
const PROBLEM_NS: Nanos = 50_000;
const MOST_EVIDENCE: usize = 2_000;

/// Which part of a capture to diagnose, and how closely.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scope {
    /// The frames that overlap this.
    pub span: Span,
    /// Frames are read call by call, latest first, until this many calls have been. The work follows it.
    pub most_calls: usize,
}

impl Scope {
    pub const REPORT: Self = Self { span: Span::new(0, Nanos::MAX), most_calls: 1_000_000 };
    /// Quick enough to repeat a few times a second.
    pub const LIVE: Self = Self { most_calls: 20_000, ..Self::REPORT };
}

/// In whose terms advice is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Engine,
    OpenCv,
    OpenCl,
}

/// A call, with what rules keep asking about it.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub at: CallRef,
    pub call: &'a CallEntry,
    pub command: Option<&'a CommandEntry>,
    /// The position of its frame among the studied ones.
    pub frame: usize,
    /// It was made by the thread that drives the frame.
    pub on_host: bool,
}

impl Seen<'_> {
    pub fn share(&self) -> Option<Share> {
        self.command?.share()
    }

    pub fn run(&self) -> Option<Span> {
        self.command?.run()
    }

    /// The part of an enqueue call before its command was queued. Drivers allocate and load things there.
    pub fn before_queued(&self) -> Option<Span> {
        Some(Span::new(self.call.span.start, self.command?.stamps().ok()?.queued))
    }
}

/// What would have to go on during a billed span even without its cause, and so is not billed.
#[derive(Clone, Copy)]
pub enum Under {
    AnyDeviceWork,
    Kernels,
    Nothing,
}

pub struct Study<'a> {
    pub capture: &'a Capture,
    pub dialect: Dialect,
    pub device: Option<&'a Device>,
    pub warm_up: &'a [Frame],
    /// All the steady frames of the stretch.
    pub steady: &'a [Frame],
    /// The latest steady frames, read call by call. Without steady frames, the warm-up.
    pub frames: &'a [Frame],
    /// Their calls, by frame and then by start.
    pub calls: Vec<Seen<'a>>,
    /// A usual frame's wall time less `idle`.
    pub frame_time: Nanos,
    pub kernel_runs: SpanSet,
    pub device_runs: SpanSet,
    /// What the rules so far have billed in a usual frame.
    pub billed_time: Nanos,
    billed: SpanSet,
    alike: bool,
}

impl<'a> Study<'a> {
    pub fn new(capture: &'a Capture, scope: Scope) -> Self {
        let all = capture.frames();
        let all = &all[..all.partition_point(|frame| frame.span.start < scope.span.end)];
        let stretch_start =
            all.last().and_then(|last| capture.mark_of(last.index)).map_or(0, |mark| mark.frame);
        let stretch = &all[all
            .partition_point(|frame| frame.index < stretch_start || frame.span.end <= scope.span.start)..];
        let (warm_up, steady) = stretch.split_at(stretch.partition_point(|frame| frame.warm_up));

        let candidates = if steady.is_empty() { warm_up } else { steady };
        let mut budget = scope.most_calls;
        let readable = candidates.iter().rev().take_while(|frame| {
            let affordable = budget > 0 && (frame.span.start >= capture.detail_from || candidates.len() == 1);
            budget = budget.saturating_sub(capture.calls_of(frame).count().max(1));
            affordable
        });
        let frames = &candidates[candidates.len() - readable.count()..];
        let calls: Vec<_> =
            frames.iter().enumerate().flat_map(|(n, frame)| read(capture, n, frame)).collect();
        let runs = |keep: fn(Share) -> bool| {
            calls.iter().filter(|seen| seen.share().is_some_and(keep)).filter_map(Seen::run).collect()
        };
        let alike = are_alike(frames);
        let dialect = match capture.begin.producer {
            Producer::Engine => Dialect::Engine,
            Producer::Tracer if uses_opencv(capture) => Dialect::OpenCv,
            Producer::Tracer => Dialect::OpenCl,
        };
        let device =
            stretch.last().and_then(|last| capture.mark_of(last.index)?.device).map(|id| capture.device(id));
        Self {
            capture,
            dialect,
            device: device.or(capture.main_device()),
            warm_up,
            steady,
            frames,
            frame_time: usual(frames.iter().map(Frame::active), alike),
            alike,
            billed_time: 0,
            kernel_runs: runs(|share| share == Share::Kernel),
            device_runs: runs(|_| true),
            calls,
            billed: SpanSet::default(),
        }
    }

    pub fn by_frame(&self) -> impl Iterator<Item = &[Seen<'a>]> {
        self.calls.chunk_by(|a, b| a.frame == b.frame)
    }

    pub fn object(&self, id: ObjectId) -> Option<Object> {
        self.capture.objects.get(id).map(|entry| entry.object)
    }

    /// The usual value in a frame, of a time that each frame has.
    pub fn usual(&self, time: impl Fn(&Frame) -> Nanos) -> Nanos {
        usual(self.frames.iter().map(time), self.alike)
    }

    /// The usual sum in a frame, of a time that these calls have.
    pub fn usual_sum(&self, calls: &[Seen], time: impl Fn(&Seen) -> Nanos) -> Nanos {
        let mut sums = vec![0; self.frames.len()];
        calls.iter().for_each(|seen| sums[seen.frame] += time(seen));
        usual(sums, self.alike)
    }

    /// Whether these calls come in frame after frame, rather than once or twice in a long run.
    pub fn recur(&self, calls: &[Seen]) -> bool {
        let frames = calls.iter().map(|seen| seen.frame).unique().count();
        !self.steady.is_empty()
            && frames > 0
            && (frames * 2 >= self.frames.len() || (frames >= 3 && frames * 20 >= self.frames.len()))
    }

    /// Such as `3 builds` or `0.5 builds`, in a frame.
    pub fn per_frame(&self, count: usize, noun: &str) -> String {
        let frames = self.frames.len().max(1);
        match count as f64 / frames as f64 {
            mean if count.is_multiple_of(frames) || mean >= 10.0 => {
                crate::units::count(mean.round() as u64, noun)
            }
            mean => crate::units::count(2, noun).replacen('2', &format!("{mean:.1}"), 1),
        }
    }

    /// The host never waits to speak of, so even its work under the device's holds up the next frame.
    pub fn host_sets_the_pace(&self) -> bool {
        self.usual(|frame| frame.blocked) < self.frame_time / 30
    }

    /// What is left of `spans` for a cause to be billed with.
    pub fn unbilled(&self, spans: impl IntoIterator<Item = Span>, under: Under) -> SpanSet {
        let spans = spans.into_iter().collect::<SpanSet>().without(&self.billed);
        match under {
            Under::AnyDeviceWork if !self.host_sets_the_pace() => spans.without(&self.device_runs),
            Under::Kernels => spans.without(&self.kernel_runs),
            _ => spans,
        }
    }

    /// A usual frame's part of `spans`.
    pub fn time_of(&self, spans: &SpanSet) -> Nanos {
        self.usual(|frame| spans.time_within(frame.span))
    }

    /// Bills what is left of `spans`, and returns the cost in a usual frame.
    pub fn bill(&mut self, spans: impl IntoIterator<Item = Span>, under: Under) -> Nanos {
        let spans = self.unbilled(spans, under);
        self.billed = self.billed.spans().chain(spans.spans()).collect();
        let time = self.time_of(&spans);
        self.billed_time += time;
        time
    }

    pub fn negligible(&self) -> Nanos {
        HARMLESS_NS.max(self.frame_time / HARMLESS_DIVISOR)
    }

    /// Harmless means harmless even once the faults that have been billed already are mended.
    pub fn severity(&self, cost: Nanos) -> Severity {
        let rest = (self.frame_time - self.billed_time + cost).min(self.frame_time);
        if cost < HARMLESS_NS.max(rest / HARMLESS_DIVISOR) {
            Severity::Harmless
        } else if cost < PROBLEM_NS.max(self.frame_time / PROBLEM_DIVISOR) {
            Severity::Note
        } else {
            Severity::Problem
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
        let fix = match (finding.severity, self.dialect) {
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

/// How to mend something: with the pipeline's switches (if any do), in plain OpenCL, and in OpenCV.
pub struct Advice<'a> {
    pub switches: &'static str,
    pub opencl: &'a str,
    pub opencv: &'a str,
}

pub fn read<'a>(capture: &'a Capture, position: usize, frame: &Frame) -> Vec<Seen<'a>> {
    let thread = frame.thread;
    let seen = |(at, call): (CallRef, &'a CallEntry)| Seen {
        at,
        call,
        command: capture.command_of(call),
        frame: position,
        on_host: at.thread() == thread,
    };
    capture.calls_of(frame).map(seen).sorted_by_key(|seen| seen.call.span.start).collect()
}

/// Whether the frames do the same work. The last of a trace often does more.
fn are_alike(frames: &[Frame]) -> bool {
    let kinds =
        frames.iter().map(|frame| (frame.counts.builds, frame.counts.launches, frame.counts.syncs)).counts();
    kinds.into_values().max().is_none_or(|commonest| commonest + 1 >= frames.len())
}

/// The median, which a hiccup cannot move, if the frames are alike. Otherwise the mean, since a cost may then
/// come in only a few.
fn usual(times: impl IntoIterator<Item = Nanos>, alike: bool) -> Nanos {
    Stats::of(times).map_or(0, |stats| if alike { stats.median } else { stats.mean() })
}

/// Such as `a, b, c and 2 more`.
pub fn listed(names: &[String]) -> String {
    match names {
        [] | [_] => names.concat(),
        [first @ .., last] if names.len() <= 3 => format!("{} and {last}", first.join(", ")),
        _ => format!("{} and {} more", names[..3].join(", "), names.len() - 3),
    }
}

fn lowercased(sentence: &str) -> String {
    let mut letters = sentence.chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}

fn uses_opencv(capture: &Capture) -> bool {
    // A process may end before its libraries are seen, or have OpenCV linked in. Its sites tell then.
    capture.threads.iter().any(|thread| thread.info.opencv)
        || capture
            .sites
            .iter()
            .any(|site| site.function.starts_with("cv2.") || site.function.starts_with("cv::"))
}
