//! The steps of a traced frame after which there is a picture to see, and how to ask the program for each.

use rustc_hash::FxHashSet;

use super::{CallEntry, CallRef, Capture, Frame};
use crate::record::{ApiClass, CommandKind, MemoryUse, Object, ObjectId, SiteId, Span};

/// Later steps of a frame, or of a run without frames, are not offered.
const MOST_STAGES: usize = 2_000;
/// An upload counts as the input even beside one that is this many times as large, as floats are beside bytes.
const INPUT_FACTOR: u64 = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum StageKind {
    Upload,
    Read,
    Launch(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub kind: StageKind,
    pub call: CallRef,
    pub site: Option<SiteId>,
    /// The size of what it moves, or of each memory argument.
    pub bytes: Vec<u64>,
    /// The one of those that it is taken to have written.
    pub result: usize,
    objects: Vec<MemoryUse>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stages {
    pub list: Vec<Stage>,
    /// They come again and again, in this order.
    pub is_loop: bool,
}

/// Those of the latest whole frame, or else of the run. Transfers of less than `least_bytes` are none.
pub fn stages(capture: &Capture, least_bytes: u64) -> Stages {
    // A loop's last frame can hold its teardown, or be cut short.
    let frame =
        capture.frames().iter().rev().nth(usize::from(capture.closed)).filter(|_| !capture.is_one_run());
    stages_of(capture, frame, least_bytes)
}

pub fn stages_of(capture: &Capture, frame: Option<&Frame>, least_bytes: u64) -> Stages {
    let span = frame.map_or(Span::ALL, Frame::calls_span);
    let calls = capture.calls_in_order(span).filter(|(_, call)| call.span.start >= span.start);
    let stages = calls.filter_map(|(at, call)| stage_of(capture, at, call, least_bytes));
    let mut list: Vec<_> = stages.take(MOST_STAGES + 1).collect();
    let is_loop = frame.is_some() && list.len() <= MOST_STAGES;
    list.truncate(MOST_STAGES);
    find_results(&mut list);
    Stages { list, is_loop }
}

fn stage_of(capture: &Capture, at: CallRef, call: &CallEntry, least_bytes: u64) -> Option<Stage> {
    let size = |id| match capture.objects.get(id).map(|entry| entry.object) {
        Some(Object::Memory { bytes, .. }) => bytes,
        _ => 0,
    };
    let (kind, bytes, objects) = match capture.command_of(call) {
        Some(command) => {
            let objects: Vec<_> = capture.commands.memory(command).collect();
            let moved = vec![command.bytes()];
            match command.kind {
                CommandKind::Write | CommandKind::UnmapWritten => (StageKind::Upload, moved, objects),
                CommandKind::Read | CommandKind::MapRead => (StageKind::Read, moved, objects),
                CommandKind::Kernel => {
                    let sizes = objects.iter().map(|memory| size(memory.object)).collect();
                    (StageKind::Launch(capture.kernel_name(call)?.to_string()), sizes, objects)
                }
                _ => return None,
            }
        }
        // Memory that is made from the host's bytes.
        None if call.api.class() == ApiClass::Create && capture.content(at).is_some() => {
            let object = call.object()?;
            (StageKind::Upload, vec![size(object)], vec![MemoryUse { object, written: true }])
        }
        None => return None,
    };
    let counts = matches!(kind, StageKind::Launch(_)) || bytes[0] >= least_bytes;
    counts.then(|| Stage { kind, call: at, site: call.site(), bytes, result: 0, objects })
}

/// A program that is loaded as a binary does not say which arguments it only reads. A result is then told by not
/// having been filled earlier in the frame, and by being used later.
fn find_results(stages: &mut [Stage]) {
    let mut filled = FxHashSet::<ObjectId>::default();
    let transfers = stages.iter().filter(|stage| !matches!(stage.kind, StageKind::Launch(_)));
    let largest_transfer = transfers.map(|stage| stage.bytes[0]).max().unwrap_or(u64::MAX);
    for n in 0..stages.len() {
        let (stage, later) = stages[n..].split_first_mut().expect("there is an nth");
        if matches!(stage.kind, StageKind::Launch(_)) {
            let rank = |&argument: &usize| {
                let MemoryUse { object, written } = stage.objects[argument];
                (written, !filled.contains(&object), later.iter().any(|it| it.uses(object)), argument)
            };
            // Counters and tables are far smaller than a picture, and a model of one can be far larger.
            let largest = stage.bytes.iter().copied().max().unwrap_or(0).min(largest_transfer);
            let pictures = (0..stage.objects.len()).filter(|&it| stage.bytes[it] >= largest / 64);
            stage.result = pictures.max_by_key(rank).unwrap_or(0);
        }
        filled.extend(stage.objects.get(stage.result).map(|memory| memory.object));
    }
}

impl Stage {
    fn uses(&self, object: ObjectId) -> bool {
        self.objects.iter().any(|memory| memory.object == object)
    }
}

impl Stages {
    /// The first large upload. Those that no later launch uses come last: a map for reading often ends as one.
    pub fn input(&self) -> Option<usize> {
        let uploads: Vec<_> = self.positions(&StageKind::Upload).collect();
        let is_used = |&n: &usize| {
            let mut launches = self.list[n..].iter().filter(|it| matches!(it.kind, StageKind::Launch(_)));
            launches.any(|launch| self.list[n].objects.iter().any(|memory| launch.uses(memory.object)))
        };
        let used: Vec<_> = uploads.iter().copied().filter(is_used).collect();
        self.large_ones(if used.is_empty() { uploads } else { used }).next()
    }

    /// The last large read.
    pub fn output(&self) -> Option<usize> {
        self.large_ones(self.positions(&StageKind::Read).collect()).last()
    }

    fn positions(&self, kind: &StageKind) -> impl Iterator<Item = usize> {
        (0..self.list.len()).filter(move |&n| self.list[n].kind == *kind)
    }

    fn large_ones(&self, transfers: Vec<usize>) -> impl Iterator<Item = usize> {
        let largest = transfers.iter().map(|&n| self.list[n].bytes[0]).max().unwrap_or(0);
        transfers.into_iter().filter(move |&n| self.list[n].bytes[0] >= largest / INPUT_FACTOR)
    }

    /// The fewest steps, ending with the nth, that come nowhere else in the frame, or nowhere earlier in the run.
    pub fn leading_to(&self, n: usize) -> Vec<&StageKind> {
        let count = self.list.len();
        let before = |end: usize, back: usize| match self.is_loop {
            true => Some(&self.list[(end + count - back) % count].kind),
            false => Some(&self.list[end.checked_sub(back)?].kind),
        };
        let mut rivals: Vec<_> = (0..if self.is_loop { count } else { n }).filter(|&it| it != n).collect();
        let mut steps = Vec::new();
        for back in 0..count {
            let Some(step) = before(n, back) else { break };
            steps.push(step);
            rivals.retain(|&rival| before(rival, back) == Some(step));
            if rivals.is_empty() {
                break;
            }
        }
        steps.reverse();
        steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODEL: u32 = 8;
    const COUNTER: u32 = 9;

    fn bytes_of(object: u32) -> u64 {
        match object {
            MODEL => 1_000_000,
            COUNTER => 10,
            _ => 10_000,
        }
    }

    /// Each step is its name, and the objects that it is given.
    fn stages(is_loop: bool, steps: &[(&str, &[u32])]) -> Stages {
        let stage = |&(name, objects): &(&str, &[u32])| Stage {
            kind: match name {
                "up" => StageKind::Upload,
                "read" => StageKind::Read,
                _ => StageKind::Launch(name.into()),
            },
            call: CallRef::new(Default::default(), 0),
            site: None,
            bytes: objects.iter().map(|&object| bytes_of(object)).collect(),
            result: 0,
            objects: objects.iter().map(|&id| MemoryUse { object: ObjectId(id), written: true }).collect(),
        };
        let mut list: Vec<_> = steps.iter().map(stage).collect();
        find_results(&mut list);
        Stages { list, is_loop }
    }

    const FRAME: [(&str, &[u32]); 7] = [
        ("up", &[COUNTER]),
        ("up", &[1]),
        ("blur", &[2, 1, COUNTER]),
        ("blur", &[2, 3, COUNTER]),
        ("blur", &[3, 4, 5]),
        ("read", &[4]),
        ("up", &[4]),
    ];

    #[test]
    fn the_input_the_output_and_each_result_are_found_without_a_source() {
        let stages = stages(true, &FRAME);
        assert_eq!((stages.input(), stages.output()), (Some(1), Some(5)));
        assert_eq!([2, 3, 4].map(|n| stages.list[n].result), [0, 1, 1]);
    }

    #[test]
    fn a_mask_is_the_result_beside_a_far_larger_model() {
        let stages = stages(true, &[("up", &[1]), ("subtract", &[1, 2, MODEL]), ("read", &[2])]);
        assert_eq!(stages.list[1].result, 1);
    }

    #[test]
    fn a_step_is_told_from_its_like_by_those_before_it() {
        let lengths = |stages: Stages| (0..7).map(|n| stages.leading_to(n).len()).collect::<Vec<_>>();
        assert_eq!(lengths(stages(true, &FRAME)), [3, 3, 2, 3, 3, 1, 2]);
        assert_eq!(lengths(stages(false, &FRAME)), [1, 2, 1, 2, 3, 1, 2]);
    }
}
