//! One run of the program, and the figures that are kept of it.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use super::variants::{Variant, device_used};
use super::{Plan, RerunError};
use crate::capture::host::Crowding;
use crate::capture::{Capture, Counts, FrameOn, Recording};
use crate::libraries::opencv;
use crate::record::{Nanos, Site, SiteId, Span};
use crate::tracer::{Console, Event, Launch};

/// Past this, a run's older calls leave memory, and it is not compared line by line.
const DETAIL_BUDGET_BYTES: usize = 1 << 30;
const LAST_LINES: usize = 5;

pub fn trace(plan: &Plan, variant: &Variant, is_stopped: impl Fn() -> bool) -> Result<Capture, RerunError> {
    let environment = [&plan.launch.environment[..], &variant.environment].concat();
    let trace = Launch {
        environment,
        host_only: !variant.device_times,
        console: Console::Captured,
        ..plan.launch.clone()
    }
    .start()?;
    let (mut recording, mut output, mut stopped) = (Recording::default(), VecDeque::new(), false);
    recording.capture.set_frame_on(plan.frame_on.clone());
    let trim = |capture: &mut Capture| capture.trim_detail(DETAIL_BUDGET_BYTES);
    let status = loop {
        if !stopped && is_stopped() {
            trace.stopper.stop();
            stopped = true;
        }
        match trace.events.recv_timeout(Duration::from_millis(100)) {
            Ok(Event::Stream(bytes)) => recording.defer(bytes, trim)?,
            Ok(Event::Output(line)) => {
                output.truncate(LAST_LINES - 1);
                output.push_front(line);
            }
            Ok(Event::Exited(status)) => break status,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(RerunError::Stopped),
        }
    };
    recording.catch_up(trim)?;
    recording.capture.close();
    match status {
        _ if stopped => Err(RerunError::Stopped),
        0 => Ok(recording.capture),
        _ => Err(RerunError::Failed {
            status,
            last_words: output.iter().rev().map(|it| format!("\n  {it}")).collect(),
        }),
    }
}

/// How every run is divided, so that the same frames are compared.
pub struct Framing {
    on: FrameOn,
    pub frames: usize,
    pub warm_up_frames: usize,
}

impl Framing {
    /// None if the run has no steady frames.
    pub fn of(run: &mut Capture) -> Option<Self> {
        let frames = run.frames().len();
        let warm_up_frames = frames - run.steady_frames().count();
        // A line of Python is run with OpenCL off too, when there is no upload to cut on.
        let line = run.anchor_site().filter(|id| {
            opencv::is_from_python(run.site(*id))
                && run.site_totals[id.index()].calls.abs_diff(frames as u64) <= 1
        });
        if let Some(line) = line {
            run.set_frame_on(FrameOn::Site(run.site(line).clone()));
        }
        let frames = run.frames().len();
        (frames > warm_up_frames).then(|| Self { on: run.frame_on().clone(), frames, warm_up_frames })
    }
}

pub struct Sample {
    pub device: Option<String>,
    pub total: Nanos,
    /// The time before the first steady frame, and the mean of the steady ones. None if its frames differ.
    pub split: Option<(Nanos, Nanos)>,
    /// What each call of OpenCV from Python cost in a steady frame, or in all if there are none.
    /// In a run on a device, only the calls that used it.
    pub lines: HashMap<Site, Nanos>,
    pub lost_records: u64,
    pub crowding: Option<Crowding>,
}

impl Sample {
    pub fn of(mut run: Capture, framing: Option<&Framing>) -> Self {
        let steady = framing.and_then(|framing| {
            run.set_frame_on(framing.on.clone());
            let frames = run.frames();
            let steady = frames
                .get(framing.warm_up_frames..)
                .filter(|_| frames.len().abs_diff(framing.frames) <= 1)?;
            Some((steady.first()?.span.hull(steady.last()?.span), steady.len() as Nanos))
        });
        let compared = if framing.is_some() { steady } else { Some((Span::new(0, run.now), 1)) };
        let (mut lines, uses_device) = (HashMap::new(), device_used(&run).is_some());
        if let Some((span, frames)) = compared.filter(|_| run.detail_from == 0) {
            for ((id, site), totals) in (0..).map(SiteId).zip(&run.sites).zip(run.site_totals_in(span)) {
                // Without its device times, the waits that a line caused cannot be moved to it.
                let is_comparable =
                    !uses_device || (totals.counts != Counts::default() && totals.device().is_some());
                if opencv::is_from_python(site) && totals.calls > 0 && is_comparable {
                    lines.insert(site.clone(), totals.cost(id) / frames);
                }
            }
        }
        Self {
            device: device_used(&run).map(|device| device.name.clone()),
            total: run.now,
            split: steady.map(|(span, frames)| (span.start, span.duration() / frames)),
            lines,
            lost_records: run.lost_records,
            crowding: run.host.crowding_in(Span::ALL),
        }
    }
}
