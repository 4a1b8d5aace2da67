//! Which rows the timeline has, and what they are called.

use crate::capture::{Capture, ThreadLane, lookup};
use crate::record::{DeviceId, Producer, Span, ThreadId};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Row {
    /// The ops or lines that a thread's calls came from.
    Sites(ThreadId),
    Calls(ThreadId),
    /// What a thread did between its calls.
    Host(ThreadId),
    /// A device's idle gaps, and compilation.
    Device(DeviceId),
    Queue(usize),
}

impl Row {
    /// Restarts, driver threads and changes of strategy all add lanes, so only those with work in the
    /// frames in view are shown. Whole frames count, so that rows do not jump about during a zoom.
    pub fn all(capture: &Capture, view: Span) -> Vec<Self> {
        let frames = capture.frames_touching(view);
        let around = [frames.first(), frames.last()]
            .into_iter()
            .flatten()
            .fold(view, |around, frame| around.hull(lookup::extent(capture, frame)));
        let has_sites = |lane: &ThreadLane| {
            let calls = lane.slice(around).1;
            calls.iter().step_by((calls.len() / 64) | 1).any(|call| call.site().is_some())
                || !lane.invocations_in(around).is_empty()
        };
        let mut rows = Vec::new();
        for lane in those_or_all(capture.threads.iter().collect(), |lane| !lane.slice(around).1.is_empty()) {
            if has_sites(lane) {
                rows.push(Self::Sites(lane.id));
            }
            rows.push(Self::Calls(lane.id));
            if capture.host.has_samples_of(lane.info.tid) && !lane.info.name.ends_with("(callbacks)") {
                rows.push(Self::Host(lane.id));
            }
        }
        let lanes = &capture.commands.lanes;
        let used = (0..lanes.len()).filter(|&lane| lanes[lane].command_count > 0).collect();
        let in_use = lookup::frame_at(capture, view.start.midpoint(view.end))
            .and_then(|frame| capture.mark_of(frame.index)?.device);
        let mut queues = those_or_all(used, |&lane| !lanes[lane].near(around).is_empty());
        queues.retain(|&lane| {
            in_use.is_none_or(|device| lanes[lane].device == device) || !lanes[lane].near(view).is_empty()
        });
        queues.sort_by_key(|&lane| lanes[lane].device);
        for same_device in queues.chunk_by(|&a, &b| lanes[a].device == lanes[b].device) {
            rows.push(Self::Device(lanes[same_device[0]].device));
            rows.extend(same_device.iter().map(|&lane| Self::Queue(lane)));
        }
        rows
    }

    /// A process's later threads, unless they have names of their own, are mostly the driver's.
    fn is_minor(self, capture: &Capture) -> bool {
        let Self::Calls(id) = self else { return false };
        let info = &capture.threads[id.index()].info;
        capture.threads[..id.index()]
            .iter()
            .any(|lane| (lane.info.pid, &lane.info.name) == (info.pid, &info.name))
    }

    /// Whether its name heads those of the rows around it.
    pub fn is_heading(self, capture: &Capture) -> bool {
        matches!(self, Self::Calls(_) | Self::Device(_)) && !self.is_minor(capture)
    }

    /// The space above its blocks, their height, and the space below.
    pub fn heights(self, capture: &Capture) -> [f32; 3] {
        match self {
            Self::Sites(_) => [1.0, 18.0, 1.0],
            Self::Calls(_) if self.is_minor(capture) => [0.0, 15.0, 3.0],
            Self::Calls(_) => [0.0, 23.0, 5.0],
            Self::Host(_) => [0.0, 18.0, 5.0],
            Self::Device(_) => [5.0, 16.0, 3.0],
            Self::Queue(_) => [0.0, 23.0, 11.0],
        }
    }

    /// The text in the margin, and its tooltip.
    pub fn names(self, capture: &Capture) -> (String, String) {
        match self {
            Self::Sites(_) if capture.begin.producer == Producer::Tracer => {
                ("source lines".into(), "The place in the program that made the calls below.".into())
            }
            Self::Sites(_) => ("ops".into(), "The op that made the calls below.".into()),
            Self::Calls(id) => {
                let info = &capture.threads[id.index()].info;
                let name = [&info.name, &info.process_name].into_iter().find(|name| !name.is_empty());
                let help = format!(
                    "The calls of thread {} in process {} ({}). Hatched ones wait for the device, and gaps \
                     are the program's own code.",
                    info.tid, info.pid, info.process_name
                );
                let title = name.map_or("Host".into(), |name| format!("Host: {name}"));
                (if self.is_minor(capture) { format!("thread {}", info.tid) } else { title }, help)
            }
            Self::Host(_) => {
                let help = "Where samples found the thread between the calls above. Faint blocks are asleep, \
                            and hatched ones wait for a core.";
                ("host code".into(), help.into())
            }
            Self::Device(id) => {
                let device = capture.device(id);
                let help =
                    "This row marks where none of its queues runs anything, and where code is compiled.";
                (format!("Device: {}", device.kind.name()), format!("{}. {help}", device.name))
            }
            Self::Queue(lane) => {
                let label = capture.commands.lanes[lane].label.map(|label| capture.text(label));
                let help = "What the device ran. The thin line under a command is its time in the queue: \
                            from the dot (queued) past the tick (submitted) to its start.";
                let unnamed =
                    capture.commands.lanes[..=lane].iter().filter(|lane| lane.label.is_none()).count();
                (
                    label.map_or_else(|| format!("queue {unnamed}"), |label| format!("{label} queue")),
                    help.into(),
                )
            }
        }
    }
}

fn those_or_all<T>(mut all: Vec<T>, is_wanted: impl Fn(&T) -> bool) -> Vec<T> {
    if all.iter().any(&is_wanted) {
        all.retain(is_wanted);
    }
    all
}
