//! The runs side by side.

use super::sample::{Framing, Sample};
use super::variants::Variant;
use crate::diagnose::rules::machine_busy;
use crate::diagnose::spread::{Spread, times};
use crate::libraries::opencv;
use crate::record::{Nanos, Site};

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
            _ if opencv::only_moves_data(&self.site) => "not needed with Mats".into(),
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
            let Some(total) = spread(runs(n), |sample| Some(sample.total)).filter(|_| !variant.device_times)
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
                start_up: spread(runs(n), |sample| Some(sample.split?.0)),
                frame: spread(runs(n), |sample| Some(sample.split?.1)),
            });
        }
        if framing.is_none() {
            remarks.push(
                "No steady frames were found, so start-up cannot be kept apart. --frame-on may help.".into(),
            );
        } else if outcomes.iter().any(|outcome| outcome.frame.is_none()) {
            remarks.push("Where a run's frames could not be found, compare the whole run.".into());
        }
        remarks
            .extend(machine_busy::remark((0..variants.len()).flat_map(runs).filter_map(|run| run.crowding)));
        remarks.extend(stopped.then(|| "It was stopped early, so there are fewer runs than planned.".into()));

        let on = variants.iter().position(|variant| variant.device_times).map_or(&[][..], runs);
        let off = variants.iter().position(|variant| variant.turns_opencl_off).map_or(&[][..], runs);
        let lines_device = on.first().and_then(|sample| sample.device.clone());
        let sites =
            on.first().filter(|_| lines_device.is_some()).into_iter().flat_map(|sample| sample.lines.keys());
        let line = |site: &Site| {
            let cost = |runs| spread(runs, |sample| sample.lines.get(site).copied());
            Some(Line { site: site.clone(), on_device: cost(on)?, opencl_off: cost(off)? })
        };
        let mut lines: Vec<_> = sites.filter_map(line).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.on_device.median.abs_diff(line.opencl_off.median)));
        let frames = framing.map(|it| (it.warm_up_frames, it.frames - it.warm_up_frames));
        Some(Self { outcomes, frames, lines, lines_device, remarks })
    }
}

/// None if there are no runs, or if any lacks the time.
fn spread(samples: &[Sample], time: impl Fn(&Sample) -> Option<Nanos>) -> Option<Spread> {
    Spread::of(samples.iter().map(time).collect::<Option<_>>()?)
}
