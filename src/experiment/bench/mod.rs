//! Times ops and a chain against what the device can do at best.
//!
//! Ops and chains run through the ordinary engine, and their figures are read from its records.

mod session;

use std::collections::hash_map::{Entry, HashMap};
use std::time::Duration;

use serde::{Serialize, Serializer};

use super::{BatchError, Schedule, Turns};
use crate::engine::worker::{Order, measure_limits};
use crate::engine::{Limits, REFERENCE, Settings, Strategy, reference_device};
use crate::ops::{Chain, OpSpec};
use crate::picture::{Format, Layout};
use crate::record::{Device, DeviceKind, Nanos};
use session::{Session, StageTimes};

/// What is timed unless a chain is given. With YUV frames, their conversion comes first.
pub const STANDARD_CHAIN: &str = "gray,gaussian:size=5,dilate:shape=ellipse:size=5,threshold:value=100";

/// Each is timed as the last op of its chain, so that it gets the input that it is mostly used on.
const STANDARD_OPS: [&str; 20] = [
    "rgb,gray",
    "gray,rgb",
    "gray,threshold:value=100",
    "gray,equalize",
    "rgb,resize:width=640:height=480:filter=nearest",
    "rgb,resize:width=640:height=480:filter=linear",
    "gray,gaussian:size=5",
    "gray,box:size=5",
    "gray,median:size=3",
    "gray,median:size=5",
    "gray,bilateral:size=5",
    "gray,dilate:shape=ellipse:size=5",
    "gray,erode:size=3",
    "gray,open:size=3",
    "gray,close:size=3",
    "gray,sobel:dx=1",
    "gray,sobel",
    "gray,canny:low=50:high=150",
    "gray,fast:threshold=20",
    "edge-weights",
];

/// How many frames are preloaded unless that is given: more than a CPU's cache holds at 1080p.
const PRELOADED_FRAMES: u32 = 8;
/// The cost of recording is a small difference between large times, so it takes more rounds.
const RECORDING_ROUNDS: usize = 16;

/// A time that may be unknown. JSON has it in microseconds.
#[derive(Clone, Copy)]
pub struct Time(pub Option<Nanos>);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.map(|nanos| nanos as f64 / 1e3).serialize(serializer)
    }
}

#[derive(Serialize)]
pub struct BenchReport {
    pub format: u32,
    pub device: String,
    pub device_details: Device,
    pub reference_details: Device,
    pub input: String,
    /// None for the CPU reference.
    pub limits: Option<LimitTimes>,
    pub ops: Vec<OpTimes>,
    pub chain: ChainTimes,
}

/// Each from the call until its wait returns. The transfers are of one input frame.
#[derive(Serialize)]
pub struct LimitTimes {
    pub bytes: u64,
    pub upload_pinned_us: Time,
    pub upload_pageable_us: Time,
    pub download_pinned_us: Time,
    pub download_pageable_us: Time,
    pub empty_launch_us: Time,
}

impl From<Limits> for LimitTimes {
    fn from(limits: Limits) -> Self {
        let known = |time| Time(Some(time));
        Self {
            bytes: limits.bytes,
            upload_pinned_us: known(limits.upload_pinned),
            upload_pageable_us: known(limits.upload_pageable),
            download_pinned_us: known(limits.download_pinned),
            download_pageable_us: known(limits.download_pageable),
            empty_launch_us: known(limits.empty_launch),
        }
    }
}

#[derive(Serialize)]
pub struct OpTimes {
    pub op: String,
    pub input: Format,
    /// Read and written, each counted once.
    pub bytes: usize,
    pub wall_us: Time,
    pub device_us: Time,
    /// The device time of a copy kernel that moves as many bytes.
    pub copy_us: Time,
    pub reference_us: Time,
}

impl OpTimes {
    fn new(on_device: Option<&StageTimes>, as_reference: Option<&StageTimes>) -> Option<Self> {
        let stage = &on_device.or(as_reference)?.stage;
        let written = if stage.output.format == Format::Points { 0 } else { stage.output.bytes() };
        Some(Self {
            op: stage.label.clone(),
            input: stage.input.format,
            bytes: stage.input.bytes() + written,
            wall_us: Time(on_device.and_then(|times| times.wall)),
            device_us: Time(on_device.and_then(|times| times.device)),
            copy_us: Time(None),
            reference_us: Time(as_reference.and_then(|times| times.wall)),
        })
    }
}

/// Times per frame.
#[derive(Serialize)]
pub struct ChainTimes {
    pub stages: Vec<String>,
    pub preloaded_us: Time,
    /// With each frame first copied from ordinary memory, as a decoder's is.
    pub copied_us: Time,
    pub unfused_us: Time,
    pub reference_us: Time,
    /// How much longer a frame takes when it is recorded than when it only times itself.
    pub recording_percent: Option<f64>,
}

pub struct Bench<'a> {
    session: Session,
    settings: Settings,
    /// Told what is measured next.
    progress: &'a dyn Fn(&str),
}

impl Bench<'_> {
    /// Times the chain of `settings`, and either each of its ops or `all_ops`. A batch lasts about
    /// `batch_time`.
    pub fn run(
        mut settings: Settings,
        all_ops: bool,
        batch_time: Duration,
        progress: &dyn Fn(&str),
    ) -> Result<BenchReport, BatchError> {
        settings.preload.get_or_insert(PRELOADED_FRAMES);
        let mut bench = Bench { session: Session::start(&settings, false, batch_time)?, settings, progress };
        let mut chain = bench.chain(batch_time)?;
        let device = bench.session.batches.capture().main_device().cloned().unwrap_or_default();
        let has_device = device.kind != DeviceKind::Reference;
        let layout = bench.session.batches.input;
        let input = layout.map(|layout| layout.to_string()).unwrap_or_default();
        let frame_bytes = layout.filter(|_| has_device).map(Layout::bytes);
        let limits = frame_bytes.map(|bytes| bench.limits(bytes).map(LimitTimes::from)).transpose()?;

        let chains = bench.chains_of_ops(all_ops);
        let mut on_device = Vec::new();
        for chain in chains.iter().filter(|_| has_device) {
            on_device.push(bench.last_stage(Settings { ops: chain.clone(), ..bench.settings.clone() })?);
        }
        let reference = Settings { device: Some(REFERENCE.into()), ..bench.settings.clone() };
        if has_reference(&reference.ops) {
            chain.reference_us = Time(bench.session.steady_frame_time(&reference)?);
        }
        let (mut ops, mut on_device) = (Vec::new(), on_device.into_iter());
        for chain in chains {
            let as_reference = has_reference(&chain).then(|| Settings { ops: chain, ..reference.clone() });
            let as_reference = as_reference.map_or(Ok(None), |settings| bench.last_stage(settings))?;
            ops.extend(OpTimes::new(on_device.next().flatten().as_ref(), as_reference.as_ref()));
        }
        // An op that had nothing to do, such as gray on gray, left the one before it to be timed again.
        ops.dedup_by(|a, b| a.op == b.op && a.input == b.input);
        if has_device {
            bench.add_copies(&mut ops)?;
        }
        Ok(BenchReport {
            format: 1,
            device: device.name.clone(),
            device_details: device,
            reference_details: reference_device(),
            input,
            limits,
            ops,
            chain,
        })
    }

    /// Chains whose last ops are the ones to time. The empty one stands for the conversion of YUV frames.
    fn chains_of_ops(&self, all_ops: bool) -> Vec<Chain> {
        let given = &self.settings.ops.0;
        if all_ops {
            [""].iter().chain(&STANDARD_OPS).map(|text| text.parse().expect("the list is valid")).collect()
        } else {
            (0..=given.len()).map(|count| Chain(given[..count].to_vec())).collect()
        }
    }

    fn chain(&mut self, batch_time: Duration) -> Result<ChainTimes, BatchError> {
        let settings = &self.settings.clone();
        (self.progress)("the chain");
        let preloaded_us = Time(self.session.steady_frame_time(settings)?);
        let stages = self.session.batches.stages.iter().map(|stage| stage.label.clone()).collect();
        let recording_percent = self.recording_percent()?;
        (self.progress)("the chain's variants");
        let unfused = Settings { strategy: changed(settings.strategy, &["fuse=off"]), ..settings.clone() };
        let unfused_us = Time(self.session.steady_frame_time(&unfused)?);
        let copied_us = Time(Session::start(settings, true, batch_time)?.steady_frame_time(settings)?);
        Ok(ChainTimes {
            stages,
            preloaded_us,
            copied_us,
            unfused_us,
            recording_percent,
            reference_us: Time(None),
        })
    }

    fn recording_percent(&mut self) -> Result<Option<f64>, BatchError> {
        (self.progress)("the cost of recording");
        let turns = Turns::take_all(1, Schedule::exactly(RECORDING_ROUNDS), |turn, _| {
            self.session.batches.send(Order::Mute(turn.is_none()));
            self.session.frame_time().map(|time| time.map(|time| (time, ())).ok_or_else(String::new))
        })?;
        self.session.batches.send(Order::Mute(false));
        Ok(turns.variants[0].difference().ok().and_then(|difference| difference.percent()))
    }

    fn limits(&self, bytes: usize) -> Result<Limits, BatchError> {
        (self.progress)("the device's limits");
        Ok(measure_limits(self.settings.device.clone(), bytes)?)
    }

    /// Times the chain's last op alone, on data that is on the device already.
    fn last_stage(&mut self, mut settings: Settings) -> Result<Option<StageTimes>, BatchError> {
        (self.progress)(&settings.ops.0.last().map(ToString::to_string).unwrap_or_default());
        let alone = Strategy { local: settings.strategy.local, ..Strategy::TUNED };
        settings.strategy = changed(alone, &["sync=per-op", "transfer=pinned", "fuse=off"]);
        self.session.configure(&settings)?;
        self.session.last_stage()
    }

    fn add_copies(&self, ops: &mut [OpTimes]) -> Result<(), BatchError> {
        let mut known = HashMap::new();
        for op in ops {
            op.copy_us = match known.entry(op.bytes) {
                Entry::Occupied(time) => *time.get(),
                Entry::Vacant(slot) => *slot.insert(Time(self.limits(op.bytes / 2)?.copy)),
            };
        }
        Ok(())
    }
}

/// The user's kernels run only on a device.
fn has_reference(chain: &Chain) -> bool {
    !chain.0.iter().any(OpSpec::is_kernel)
}

fn changed(mut strategy: Strategy, switches: &[&str]) -> Strategy {
    for switch in switches {
        strategy.assign(switch).expect("the switches are valid");
    }
    strategy
}
