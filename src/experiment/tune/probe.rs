//! Runs variants of one op on the same frame, in a worker that is replaced if one of them breaks it.

use std::cell::Cell;
use std::time::Instant;

use super::{Subject, TuneError, Unwritten, Watch};
use crate::capture::{Frame, Stats};
use crate::engine::worker::{Launches, Order, PreviewRequest};
use crate::engine::{Settings, Strategy};
use crate::experiment::{BatchError, Batches};
use crate::ops::OpSpec;
use crate::ops::plan::LocalSize;
use crate::picture::Picture;
use crate::record::{Device, DeviceKind, Nanos};

/// The first launch compiles on some drivers, and the second gives a guess at the time.
const LEAD_FRAMES: u32 = 2;
const RUN_NS: Nanos = 40_000_000;
const MOST_FRAMES: Nanos = 40;
/// Two fills that differ in every format: as a float, four bytes of 127 are a huge number.
const FILLS: [&str; 2] = ["0", "127"];

pub struct Probe<'a> {
    subject: &'a Subject,
    batches: Option<Batches<'a>>,
    started: &'a Cell<Instant>,
    watch: Watch<'a>,
    must_stop: &'a dyn Fn() -> bool,
}

/// Gives `work` a probe.
pub fn with_probe<T>(
    subject: &Subject,
    watch: Watch,
    work: impl FnOnce(&mut Probe) -> Result<T, TuneError>,
) -> Result<T, TuneError> {
    let started = &Cell::new(Instant::now());
    let must_stop =
        &|| (watch.cancelled)() || subject.timeout.is_some_and(|most| started.get().elapsed() > most);
    work(&mut Probe { subject, batches: None, started, watch, must_stop })
}

impl<'a> Probe<'a> {
    /// Runs `work` on a worker that has the chain as far as `op`. The last stage gets `local`.
    fn on<T>(
        &mut self,
        op: &OpSpec,
        local: LocalSize,
        work: impl FnOnce(&mut Batches<'a>) -> Result<T, BatchError>,
    ) -> Result<T, TuneError> {
        let Subject { settings, index, timeout } = self.subject;
        // One frame at a time, so that no transfer competes with the kernel.
        let mut strategy = Strategy { fuse: settings.strategy.in_effect(false).fuse, ..Strategy::TUNED };
        strategy.assign("sync=per-frame").expect("that is a switch");
        let mut settings = Settings { strategy, preload: Some(1), ..settings.clone() };
        settings.ops.0.splice(*index.., [op.clone()]);
        self.started.set(Instant::now());
        let mut batches =
            self.batches.take().map_or_else(|| Batches::start(&settings, false, self.must_stop), Ok)?;
        batches.send(Order::Trial(local));
        batches.configure(&settings);
        let result = work(&mut batches);
        if matches!(result, Ok(_) | Err(BatchError::Refused(_))) && !batches.has_driver_failed {
            self.batches = Some(batches);
        }
        result.map_err(|error| match (error, timeout) {
            (BatchError::Cancelled, Some(timeout)) if !(self.watch.cancelled)() => {
                TuneError::Timeout(timeout.as_secs_f64())
            }
            (error, _) => error.into(),
        })
    }

    pub fn device(&self) -> Device {
        self.batches.as_ref().and_then(|batches| batches.capture().main_device().cloned()).unwrap_or_default()
    }

    /// What the worker has noted so far.
    pub fn notes(&self) -> Vec<String> {
        let notes = self.batches.iter().flat_map(|batches| &batches.capture().notes);
        itertools::Itertools::unique(notes.map(|note| note.text.clone())).collect()
    }

    /// What to say if other programs have been taking the cores from a CPU device.
    pub fn busy_remark(&self) -> Option<String> {
        self.batches.as_ref().filter(|_| self.device().kind == DeviceKind::Cpu)?.busy_remark()
    }

    /// The median device time of the op's launches in a frame, and what they are.
    pub fn time(&mut self, op: &OpSpec, local: LocalSize) -> Result<(Nanos, Launches), TuneError> {
        let (time, launches) = self.on(op, local, |batches| {
            let guess = batches.run(LEAD_FRAMES)?.0.last().map_or(RUN_NS, Frame::active);
            let frames = batches.run((RUN_NS / guess.max(1)).clamp(3, MOST_FRAMES) as u32)?.0.to_vec();
            let launches = batches.launches.take().filter(|launches| !launches.kernels.is_empty());
            let (capture, kernels) =
                (batches.capture(), launches.as_ref().map_or(&[][..], |launches| &launches.kernels));
            let in_frame = |frame: &Frame| {
                let is_own = |name: &str| kernels.iter().any(|kernel| kernel.name == name);
                let calls: Vec<_> = capture
                    .calls_of(frame)
                    .filter(|(_, call)| capture.kernel_name(call).is_some_and(is_own))
                    .collect();
                // An earlier op may launch the same kernel.
                calls
                    .iter()
                    .rev()
                    .take(kernels.len())
                    .map(|(_, call)| Some(capture.command_of(call)?.run()?.duration()))
                    .sum::<Option<Nanos>>()
            };
            let time = Stats::median_of(frames.iter().filter_map(in_frame));
            let is_last = batches.stages.last().is_some_and(|stage| stage.label.ends_with(&op.label()));
            Ok((time, launches.filter(|_| is_last)))
        })?;
        let launches = launches.ok_or_else(|| TuneError::NoKernel(op.label()))?;
        Ok((time.ok_or(TuneError::NoTimes)?, launches))
    }

    /// Identifies the result. The output is cleared first, or what an earlier variant wrote could pass for
    /// it.
    pub fn digest(&mut self, op: &OpSpec, local: LocalSize) -> Result<u32, TuneError> {
        self.on(&filled(op, FILLS[0]), local, |batches| Ok(batches.run(1)?.1))
    }

    /// The result, and the part of it that the op never wrote, if that can be told.
    pub fn picture(&mut self, op: &OpSpec) -> Result<(Picture, Option<Unwritten>), TuneError> {
        let mut run = |op: &OpSpec| {
            self.on(op, LocalSize::Auto, |batches| {
                batches.send(Order::WantPreview(PreviewRequest::default()));
                batches.run(1)?;
                batches.output.take().ok_or_else(|| BatchError::Refused("the worker sent no picture".into()))
            })
        };
        let first = run(&filled(op, FILLS[0]))?;
        let sets_own_fill = filled(op, FILLS[0]) == *op;
        let unwritten =
            if sets_own_fill { None } else { Unwritten::between(&first, &run(&filled(op, FILLS[1]))?) };
        Ok((first, unwritten))
    }
}

fn filled(op: &OpSpec, value: &str) -> OpSpec {
    let mut op = op.clone();
    if op.is_kernel() && !op.source().is_ok_and(|source| source.stated(&op, "fill").is_some()) {
        op.params.push(("fill".into(), value.into()));
    }
    op
}
