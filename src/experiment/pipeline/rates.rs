//! How fast a pipeline's stages and transfers move bytes, against the best that the device does.

use itertools::Itertools;

use crate::capture::{Capture, Frame, Share, Stats};
use crate::engine::Limits;
use crate::engine::worker::StageInfo;
use crate::picture::Format;
use crate::record::{Nanos, Span};

/// A transfer this small is a counter, whose time is all latency.
const SMALLEST_BYTES: u64 = 1_024;

/// A stage's commands, or a frame's transfers of one direction.
#[derive(Clone, Debug, PartialEq)]
pub struct Rate {
    pub name: String,
    /// On the device.
    pub time: Nanos,
    /// A stage's input and output count once each.
    bytes: u64,
    share: Share,
}

impl Rate {
    pub fn gb_s(&self) -> f64 {
        self.bytes as f64 / self.time.max(1) as f64
    }

    /// Such as `40% of the copy kernel's 812.0 GB/s`. Empty if there is nothing to compare.
    pub fn against(&self, limits: &Limits) -> String {
        let (best, whose) = match self.share {
            Share::Kernel => (limits.copy_rate(), "the copy kernel's"),
            share => (limits.pinned_rate(share == Share::Upload), "a pinned one's"),
        };
        let best = best.filter(|_| self.bytes > 0);
        best.map(|best| format!("{:.0}% of {whose} {best:.1} GB/s", 100.0 * self.gb_s() / best))
            .unwrap_or_default()
    }
}

/// What has no device times is left out.
pub fn of_frames(capture: &Capture, frames: &[Frame], stages: &[StageInfo]) -> Vec<Rate> {
    let stage = |stage: &StageInfo| {
        let repeats = stages.iter().filter(|other| other.label == stage.label).count();
        let bytes = match stage.output.format {
            _ if stage.label == "null" => 0,
            Format::Points => stage.input.bytes(),
            _ => stage.input.bytes() + stage.output.bytes(),
        };
        let time = stage_time(capture, frames, &stage.label, repeats)?;
        Some(Rate { name: stage.label.clone(), time, bytes: bytes as u64, share: Share::Kernel })
    };
    let transfer = |(share, bytes): (Share, u64)| {
        let time = Stats::median_of(frames.iter().filter_map(|frame| frame.busy(share)))?;
        (bytes > SMALLEST_BYTES).then(|| Rate { name: share.name().into(), time, bytes, share })
    };
    let counts = frames.first().map(|frame| frame.counts).unwrap_or_default();
    let transfers = [(Share::Upload, counts.upload_bytes), (Share::Download, counts.download_bytes)];
    let stages = stages.iter().unique_by(|stage| &stage.label).filter_map(stage);
    stages.chain(transfers.into_iter().filter_map(transfer)).collect()
}

/// The median device time in a frame of one of the `repeats` stages with this label.
fn stage_time(capture: &Capture, frames: &[Frame], label: &str, repeats: usize) -> Option<Nanos> {
    let in_frame = |frame: &Frame| {
        let calls = capture
            .calls_of(frame)
            .filter(|(_, call)| call.site().is_some_and(|site| capture.site(site).function == label));
        calls
            .filter_map(|(_, call)| capture.command_of(call))
            .map(|command| command.run().map(Span::duration))
            .sum::<Option<Nanos>>()
    };
    Stats::median_of(frames.iter().filter_map(in_frame))
        .map(|time| time / repeats as Nanos)
        .filter(|&time| time > 0)
}
