//! `sync-per-op`: waits between commands that the queue orders anyway.
//!
//! Following this rule's advice must not change a result, so a wait counts as required wherever the host or another
//! queue could depend on it. The tracer cannot see what the host does with its own memory.
//!
//! It applies when a wait gives the host no data, and the next command goes to the same queue. Waits inside OpenCV
//! are at most a note. Billed: the device's idle time after each wait, as far as the host would have been ahead
//! without the waits.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::capture::{CallRef, CommandEntry};
use crate::diagnose::study::{Advice, Draft, Piece, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::{Library, Topic, opencv};
use crate::record::{Api, CommandKind, HostBacking, MemoryKind, Object, ObjectId, Span};

pub fn check(study: &mut Study) -> Vec<Finding> {
    let Some(shared) = shared_memory(study) else { return Vec::new() };
    let mut waits = Waits::default();
    for frame in study.by_frame() {
        waits.add_frame(study, &shared, frame);
    }
    if !study.recur(&waits.needless) {
        return Vec::new();
    }
    let calls = &waits.needless;
    let blocked = study.time_of(&calls.iter().map(|wait| wait.call.span).collect());
    let is_timed = waits.gaps.len() == calls.len();
    let bill = study.bill(waits.gaps.iter().copied(), Under::Kernels);
    let what = format!(
        "The host waits between commands that the queue orders anyway, {}",
        study.how_often(calls.len(), "time")
    );
    let (cost, summary, evidence) = if is_timed {
        let evidence = format!(
            "The host is blocked in them for {}. The cost is the device's idle time after them.",
            study.each(blocked)
        );
        (
            Cost::Measured(bill.time),
            format!("{what}. That idles the device for {}.", study.part(bill.time)),
            evidence,
        )
    } else {
        (
            Cost::Unknown,
            format!("{what}."),
            "Without device times, the idle time after them is unknown.".into(),
        )
    };
    let mut finding = study.finding(Draft {
        rule: "sync-per-op",
        title: "The host waits after commands that need no wait".into(),
        role: Role::Fault,
        cost,
        bill: Some(&bill),
        calls,
        summary,
        evidence,
    });
    let is_programs = calls.iter().filter_map(|wait| study.site(wait)).any(opencv::is_finish);
    if study.library_of(&finding) == Library::OpenCv && !is_programs {
        (finding.role, finding.severity) = (Role::Remark, finding.severity.min(Severity::Note));
        return vec![study.advise(finding, Topic::InsideOneCall)];
    }
    let subject = &waits.cautions(study);
    vec![study.advise(finding, Advice { topic: Topic::NeedlessWaits, subject, switches: "sync=pipelined" })]
}

/// The memory that the host or a second queue can reach without a command. None if any memory could be such.
fn shared_memory(study: &Study) -> Option<FxHashSet<ObjectId>> {
    let capture = study.capture;
    let unseen_pointers = [
        Api::SetKernelArgSVMPointer,
        Api::SetKernelArgMemPointerINTEL,
        Api::SetKernelExecInfo,
        Api::EnqueueReleaseGLObjects,
    ];
    if unseen_pointers.iter().any(|&api| capture.has_called(api))
        || capture.traced.incomplete_from().is_some()
    {
        return None;
    }
    let commands = || study.calls.iter().filter_map(|seen| seen.command);
    let has_several_queues = !commands().map(|command| command.queue).all_equal();
    let (mut first_queue, mut shared) = (FxHashMap::default(), FxHashSet::default());
    for command in commands() {
        for object in capture.commands.memory(command).map(|used| used.object) {
            let is_reachable = match study.object(object) {
                Some(Object::Memory { kind: MemoryKind::Svm, .. }) => true,
                // What a view overlaps is not recorded.
                Some(Object::Memory { kind: MemoryKind::View, .. }) if has_several_queues => return None,
                // OpenCV and the pipeline map such memory before they touch it.
                Some(Object::Memory { backing, .. }) => {
                    backing != HostBacking::None && study.library != Library::OpenCv && !study.is_pipeline()
                }
                _ => true,
            };
            if is_reachable || *first_queue.entry(object).or_insert(command.queue) != command.queue {
                shared.insert(object);
            }
        }
    }
    Some(shared)
}

#[derive(Default)]
struct Waits<'a> {
    needless: Vec<StudiedCall<'a>>,
    /// The time for which they left the device idle, as far as it is known.
    gaps: Vec<Piece>,
    /// Finishes and event waits that follow a transfer.
    after_transfers: Vec<StudiedCall<'a>>,
}

impl<'a> Waits<'a> {
    fn add_frame(&mut self, study: &Study, shared: &FxHashSet<ObjectId>, frame: &[StudiedCall<'a>]) {
        let covered: FxHashMap<CallRef, Vec<&StudiedCall>> =
            (frame.iter().filter(|seen| seen.share().is_some()))
                .filter_map(|seen| Some((seen.command?.waited_by?, seen)))
                .into_group_map()
                .into_iter()
                .collect();
        let is_work =
            |seen: &&StudiedCall| seen.on_host && seen.share().is_some() && !seen.is(CommandKind::UnmapRead);
        let work = frame.iter().positions(|seen| is_work(&seen)).collect_vec();
        // How far ahead of the device the host would be without these waits. Only that much idle time is their
        // doing.
        let mut lead = 0;
        for (position, wait) in frame.iter().enumerate().filter(|(_, seen)| seen.on_host) {
            let Some(commands) = covered.get(&wait.at) else { continue };
            let next = work.get(work.partition_point(|&at| at <= position)).map(|&at| &frame[at]);
            let entries = commands.iter().filter_map(|seen| seen.command);
            let moves_data = entries.clone().any(|command| touches_host(study, command));
            let is_needless = |next: &&StudiedCall| {
                let queue = next.command.map(|command| command.queue);
                let is_in_order = matches!(
                    queue.and_then(|id| study.object(id)),
                    Some(Object::Queue { out_of_order: false, .. })
                );
                let stays_inside = |command: &CommandEntry| {
                    Some(command.queue) == queue
                        && !study.capture.commands.memory(command).any(|it| shared.contains(&it.object))
                };
                is_in_order && wait.command.is_none() && !moves_data && entries.clone().all(stays_inside)
            };
            let Some(next) = next.filter(is_needless) else {
                if moves_data && wait.command.is_none() {
                    self.after_transfers.push(*wait);
                }
                lead = 0;
                continue;
            };
            lead += wait.call.span.duration();
            let ended = commands.iter().try_fold(0, |end, seen| Some(seen.run()?.end.max(end)));
            let gap =
                ended.zip(next.run()).map(|(end, run)| Span::new(end, run.start.clamp(end, end + lead)));
            lead -= gap.map_or(0, Span::duration);
            self.needless.push(*wait);
            self.gaps.extend(gap.map(|gap| wait.piece(gap)));
        }
    }

    /// Sentences on what must stay.
    fn cautions(&self, study: &Study) -> String {
        let mut text = String::new();
        if !self.after_transfers.is_empty() && !study.is_pipeline() {
            text += " Keep a wait between each non-blocking transfer and the next use of its host memory.";
        }
        if study.capture.has_called(Api::GetEventProfilingInfo) && !study.is_pipeline() {
            text += " Ask for events' times only after the last wait.";
        }
        text
    }
}

/// Whether the host may read or reuse memory once this command has ended.
fn touches_host(study: &Study, command: &CommandEntry) -> bool {
    match command.kind {
        // The pipeline keeps a frame's pixels until its result has come.
        CommandKind::Write => !study.is_pipeline(),
        CommandKind::Read | CommandKind::MapRead | CommandKind::MapWrite | CommandKind::MigrateToHost => true,
        // A native kernel runs the host's own code.
        CommandKind::Kernel => command.kernel().is_none(),
        CommandKind::Unknown => true,
        _ => false,
    }
}
