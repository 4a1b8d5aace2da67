//! The columns that say what a CSV row ran under: `device`, `settings` and `stretch`.

use itertools::Itertools;

use super::field;
use crate::capture::{Capture, Frame};
use crate::record::{DeviceId, Mark};

pub struct Stretches<'a> {
    capture: &'a Capture,
    /// The cell for each mark, and for each device.
    settings: Vec<String>,
    devices: Vec<String>,
}

fn settings(mark: &Mark) -> String {
    let pipeline =
        [("source", mark.source.clone()), ("input", mark.input.clone()), ("ops", mark.stages.join(","))];
    let pipeline = pipeline.into_iter().filter(|_| mark.device.is_some());
    let pace = mark.paced.then(|| ("paced", "on".into()));
    let switches = mark.switches.iter().map(|(name, value)| (name.as_str(), value.clone()));
    pipeline.chain(switches).chain(pace).map(|(name, value)| format!("{name}={value}")).join("; ")
}

impl<'a> Stretches<'a> {
    pub fn of(capture: &'a Capture) -> Self {
        let mut settings: Vec<_> = capture.marks.iter().map(settings).collect();
        if settings.is_empty() && !capture.fixes.at(0).is_empty() {
            settings.push(format!("fixes={}", capture.fixes.at(0).join(", ")));
        }
        Self {
            capture,
            settings: settings.iter().map(|text| field(text).into_owned()).collect(),
            devices: capture.devices.iter().map(|device| field(&device.name).into_owned()).collect(),
        }
    }

    /// Counts from 0. What is in no frame comes after the last.
    pub fn number(&self, frame: Option<u32>) -> usize {
        self.capture.marks.partition_point(|mark| mark.frame <= frame.unwrap_or(u32::MAX)).saturating_sub(1)
    }

    pub fn settings(&self, stretch: usize) -> &str {
        self.settings.get(stretch).map_or("", String::as_str)
    }

    /// `own` is the device of a row's command. Without one, only the built-in pipeline knows its device.
    pub fn device(&self, stretch: usize, own: Option<DeviceId>) -> &str {
        own.or_else(|| self.capture.marks.get(stretch)?.device).map_or("", |id| &self.devices[id.index()])
    }

    /// A traced frame can use several.
    pub fn devices_of(&self, frame: &Frame) -> String {
        let (capture, stretch) = (self.capture, self.number(Some(frame.index)));
        let lanes = &capture.commands.lanes;
        let only =
            lanes.iter().filter(|lane| lane.command_count > 0).map(|lane| lane.device).all_equal_value().ok();
        if let Some(id) = capture.marks.get(stretch).and_then(|mark| mark.device).or(only) {
            return self.devices[id.index()].clone();
        }
        let commands = capture.calls_of(frame).filter_map(|(_, call)| capture.command_of(call));
        let used =
            commands.filter_map(|command| lanes.get(usize::from(command.lane))).map(|lane| lane.device);
        field(&used.unique().map(|id| &capture.device(id).name).join(" + ")).into_owned()
    }
}
