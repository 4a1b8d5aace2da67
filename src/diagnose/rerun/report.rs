//! The runs side by side, and which differences are larger than their spread.

use super::sample::{Framing, Sample};
use super::variants::Variant;
use crate::capture::Stats;
use crate::record::{Nanos, Site};

/// With fewer runs a side, ranges lie apart by chance too often: one time in ten with three.
const FEWEST_RUNS: usize = 3;
/// Smaller differences are not worth acting on.
const SMALLEST_RATIO: f64 = 1.03;

/// A time over several runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub median: Nanos,
    pub least: Nanos,
    pub most: Nanos,
    pub runs: usize,
}

impl Spread {
    /// None if there are no runs, or if any lacks the time.
    fn of(samples: &[Sample], time: impl Fn(&Sample) -> Option<Nanos>) -> Option<Self> {
        let times: Vec<_> = samples.iter().map(time).collect::<Option<_>>()?;
        let (least, most) = (*times.iter().min()?, *times.iter().max()?);
        Some(Self { least, most, runs: times.len(), median: Stats::of(times)?.median })
    }

    /// How many times faster this is than `other`: below 1 if it is slower, None if their runs overlap.
    pub fn speed_up_over(self, other: Self) -> Option<f64> {
        let ratio = other.median.max(1) as f64 / self.median.max(1) as f64;
        let apart = self.most < other.least || other.most < self.least;
        (apart && self.runs.min(other.runs) >= FEWEST_RUNS && ratio.max(1.0 / ratio) >= SMALLEST_RATIO)
            .then_some(ratio)
    }

    /// Such as `2.1 times faster`.
    pub fn verdict_against(self, other: Self) -> String {
        match self.speed_up_over(other) {
            None if self.runs.min(other.runs) < FEWEST_RUNS => "too few runs to say".into(),
            None => "no clear difference".into(),
            Some(ratio @ 1.0..) => format!("{} times faster", times(ratio)),
            Some(ratio) => format!("{} times slower", times(1.0 / ratio)),
        }
    }
}

fn times(ratio: f64) -> String {
    let decimals = [10.0, 2.0].iter().position(|&from| ratio >= from).unwrap_or(2);
    format!("{ratio:.decimals$}")
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub variant: String,
    /// The variables that make it, as `NAME=VALUE`.
    pub settings: Vec<String>,
    pub device: Option<String>,
    pub total: Spread,
    pub start_up: Option<Spread>,
    /// The mean steady frame of each run.
    pub frame: Option<Spread>,
}

/// One call of OpenCV, with each wait charged to the call whose work was waited for.
#[derive(Clone, Debug)]
pub struct Line {
    pub site: Site,
    pub on_device: Spread,
    pub opencl_off: Spread,
}

impl Line {
    pub fn verdict(&self) -> String {
        match self.opencl_off.speed_up_over(self.on_device) {
            _ if self.site.function.starts_with("cv2.UMat") => "not needed with Mats".into(),
            None => self.opencl_off.verdict_against(self.on_device),
            Some(ratio @ 1.0..) => format!("{} times faster on a Mat", times(ratio)),
            Some(ratio) => format!("{} times faster on the device", times(1.0 / ratio)),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    /// "As it is" comes first.
    pub outcomes: Vec<Outcome>,
    /// How many frames were counted as start-up, and how many as steady.
    pub frames: Option<(usize, usize)>,
    /// Largest difference first. Times are for a steady frame, or for the whole run if there are no frames.
    pub lines: Vec<Line>,
    /// The device that `lines` were run on.
    pub lines_device: Option<String>,
    /// What was not measured, and why.
    pub remarks: Vec<String>,
}

impl Report {
    /// None if "as it is" was never measured.
    pub(super) fn new(
        variants: &[Variant],
        samples: &[Result<Vec<Sample>, String>],
        framing: Option<Framing>,
        mut remarks: Vec<String>,
        stopped: bool,
    ) -> Option<Self> {
        let runs = |n: usize| samples[n].as_deref().unwrap_or_default();
        runs(0).first()?;
        let mut outcomes = Vec::new();
        for (n, variant) in variants.iter().enumerate() {
            remarks.extend(
                samples[n].as_ref().err().map(|why| format!("No result for `{}`: {why}", variant.name)),
            );
            if runs(n).iter().any(|sample| sample.lost_records > 0) {
                remarks.push(format!(
                    "Records of `{}` were lost, so only its whole-run time is sure.",
                    variant.name
                ));
            }
            let Some(total) =
                Spread::of(runs(n), |sample| Some(sample.total)).filter(|_| !variant.device_times)
            else {
                continue;
            };
            outcomes.push(Outcome {
                variant: variant.name.clone(),
                settings: variant
                    .environment
                    .iter()
                    .map(|(k, v)| format!("{}={}", k.display(), v.display()))
                    .collect(),
                device: runs(n)[0].device.clone(),
                total,
                start_up: Spread::of(runs(n), |sample| Some(sample.split?.0)),
                frame: Spread::of(runs(n), |sample| Some(sample.split?.1)),
            });
        }
        if framing.is_none() {
            remarks.push(
                "No steady frames were found, so start-up cannot be kept apart. --frame-on may help.".into(),
            );
        } else if outcomes.iter().any(|outcome| outcome.frame.is_none()) {
            remarks.push("Where a run's frames could not be found, compare the whole run.".into());
        }
        remarks.extend(stopped.then(|| "It was stopped early, so there are fewer runs than planned.".into()));

        let on = variants.iter().position(|variant| variant.device_times).map_or(&[][..], runs);
        let off = variants.iter().position(|variant| variant.turns_opencl_off).map_or(&[][..], runs);
        let lines_device = on.first().and_then(|sample| sample.device.clone());
        let sites =
            on.first().filter(|_| lines_device.is_some()).into_iter().flat_map(|sample| sample.lines.keys());
        let line = |site: &Site| {
            let cost = |runs| Spread::of(runs, |sample| sample.lines.get(site).copied());
            Some(Line { site: site.clone(), on_device: cost(on)?, opencl_off: cost(off)? })
        };
        let mut lines: Vec<_> = sites.filter_map(line).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.on_device.median.abs_diff(line.opencl_off.median)));
        let frames = framing.map(|it| (it.warm_up_frames, it.frames - it.warm_up_frames));
        Some(Self { outcomes, frames, lines, lines_device, remarks })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_difference_beyond_the_spread_gets_a_verdict() {
        let spread = |least, median, most| Spread { median, least, most, runs: 5 };
        let base = spread(850, 900, 1_000);
        for (other, verdict) in [
            (spread(90, 100, 400), "9.0 times faster"),
            (spread(1_001, 1_125, 1_200), "1.25 times slower"),
            (spread(400, 450, 860), "no clear difference"),
            (Spread { runs: 2, ..spread(90, 100, 110) }, "too few runs to say"),
        ] {
            assert_eq!(other.verdict_against(base), verdict);
        }
    }
}
