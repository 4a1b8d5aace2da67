//! The device against the CPU over image sizes, and the size from which the device wins.

use std::ops::Range;
use std::time::Duration;

use super::rounds::VariantRunner;
use crate::diagnose::{Difference, Verdict};
use crate::engine::{REFERENCE, Settings};
use crate::experiment::{BatchError, Schedule, Turns};
use crate::picture::Layout;
use crate::record::Nanos;
use crate::source::SourceSpec;

const SIZES: [(u32, u32); 6] = [(160, 90), (320, 180), (640, 360), (1280, 720), (1920, 1080), (3840, 2160)];
const SCHEDULE: Schedule = Schedule { least_rounds: 3, most_rounds: 7, budget: Duration::from_secs(2) };
/// Larger sizes are left out once a frame takes this long.
const SLOWEST_NS: Nanos = 150_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SizePoint {
    pub layout: Layout,
    /// Whole frames, transfers included.
    pub device: Nanos,
    pub cpu: Nanos,
    /// Of the device against the CPU.
    pub verdict: Verdict,
}

impl SizePoint {
    pub fn text(&self) -> String {
        let ratio = self.cpu.max(1) as f64 / self.device.max(1) as f64;
        match self.verdict {
            Verdict::Faster => format!("device {ratio:.1} times faster"),
            Verdict::Slower => format!("CPU {:.1} times faster", 1.0 / ratio),
            other => other.name().into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BreakEven {
    /// The device is faster at every size that was measured.
    Always,
    /// The device is not clearly faster at the largest size.
    Never,
    /// Interpolated between the two measured sizes around it.
    From { pixels: u64 },
}

impl BreakEven {
    pub fn text(self) -> String {
        match self {
            Self::Always => "The device wins at every size measured.".into(),
            Self::Never => "The device is not clearly ahead at the largest size measured.".into(),
            Self::From { pixels } => {
                let height = (pixels as f64 * 9.0 / 16.0).sqrt();
                let [width, height] = [height * 16.0 / 9.0, height].map(|side| (side / 10.0).round() * 10.0);
                format!("The device wins from about {width}x{height} on (interpolated).")
            }
        }
    }
}

pub fn sweep(
    runner: &mut VariantRunner,
    settings: &Settings,
    input: Layout,
    part: Range<f32>,
) -> Result<Vec<SizePoint>, BatchError> {
    let mut points = Vec::new();
    for (n, (width, height)) in SIZES.into_iter().enumerate() {
        let layout = Layout { width, height, ..input };
        (runner.progress)(
            part.start + (part.end - part.start) * n as f32 / SIZES.len() as f32,
            &format!("device and CPU at {width}x{height}"),
        );
        let device = Settings { source: SourceSpec::Scene(layout), ..settings.clone() };
        let cpu = Settings { device: Some(REFERENCE.into()), ..device.clone() };
        let turns = Turns::take_all(1, SCHEDULE, |turn, _| {
            match runner.run(if turn.is_some() { &device } else { &cpu }) {
                Err(BatchError::Refused(reason)) => Ok(Err(reason)),
                other => other.map(|run| Ok((run.time, ()))),
            }
        })?;
        // A size that the device has no room for ends the sweep. The table shows how far it went.
        let Ok(found @ Difference { before, after, .. }) = turns.variants[0].difference() else { break };
        let point = SizePoint { layout, device: after, cpu: before, verdict: found.verdict() };
        points.push(point);
        if point.device.max(point.cpu) > SLOWEST_NS {
            break;
        }
    }
    Ok(points)
}

pub fn break_even(points: &[SizePoint]) -> Option<BreakEven> {
    points.first()?;
    let Some(last_loss) = points.iter().rposition(|point| point.verdict != Verdict::Faster) else {
        return Some(BreakEven::Always);
    };
    let (loss, Some(win)) = (points[last_loss], points.get(last_loss + 1)) else {
        return Some(BreakEven::Never);
    };
    // Both times are close to a straight line in the number of pixels.
    let (behind, ahead) = ((loss.device - loss.cpu).max(0) as f64, (win.cpu - win.device) as f64);
    let between = (win.layout.pixels() - loss.layout.pixels()) as f64 * behind / (behind + ahead);
    Some(BreakEven::From { pixels: loss.layout.pixels() as u64 + between as u64 })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::picture::Format;

    #[test]
    fn the_break_even_is_where_the_device_gets_ahead_for_good() {
        let points = |device: [Nanos; 3]| {
            let point = |n: usize| {
                let layout = Layout::new(Format::Gray, 100 << n, 1).unwrap();
                let (device, cpu) = (device[n], 100 << n);
                let verdict = Difference { before: cpu, after: device, spread: cpu / 10 }.verdict();
                SizePoint { layout, device, cpu, verdict }
            };
            break_even(&[0, 1, 2].map(point)).unwrap()
        };
        assert_eq!(points([50, 300, 300]), BreakEven::From { pixels: 300 });
        assert_eq!(points([50, 60, 70]), BreakEven::Always);
        assert_eq!(points([50, 60, 400]), BreakEven::Never);
        assert_eq!(points([200, 300, 390]), BreakEven::Never);
        assert_eq!(points([200, 195, 300]), BreakEven::From { pixels: 200 });
    }
}
