//! The JSON report.

use std::io::{self, Write};

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::json_findings::Finding;
use super::json_kernels::{self, Kernel};
use crate::capture::{Basis, COUNT_COLUMNS, Capture, Stats, TIME_COLUMNS, Timing, frame_set, kernels, sites};
use crate::diagnose::{self, Scope};
use crate::record::{Device, Level, Nanos, Span, to_ms};

const REPORT_FORMAT: u32 = 1;

#[derive(serde::Serialize)]
struct RunReport<'a> {
    format: u32,
    verdict: String,
    device: Option<&'a str>,
    device_details: Option<&'a Device>,
    settings: Option<Settings<'a>>,
    basis: Basis,
    frames: u32,
    warm_up_frames: usize,
    frame_ms: Option<f64>,
    trace: Option<super::json_trace::Trace<'a>>,
    lost_records: u64,
    cut_off: bool,
    detail_from_ms: f64,
    totals: Ordered<&'a str, u64>,
    steady: Option<Ordered<&'a str, Quantiles>>,
    missing_times: Vec<MissingTimes>,
    kernels: Vec<Kernel>,
    sites: Vec<super::json_trace::Site<'a>>,
    #[serde(flatten)]
    host: super::json_host::HostFields,
    findings: Vec<Finding>,
    notes: Vec<Note<'a>>,
}

/// An object whose keys keep their order.
pub(super) struct Ordered<K, V>(pub Vec<(K, V)>);

impl<K: Serialize, V: Serialize> Serialize for Ordered<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.0.len()))?;
        self.0.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}

#[derive(serde::Serialize)]
struct Settings<'a> {
    source: &'a str,
    input: &'a str,
    stages: &'a [String],
    switches: Ordered<&'a str, &'a str>,
}

#[derive(serde::Serialize)]
pub(super) struct Quantiles {
    median: Option<f64>,
    p95: Option<f64>,
    mean: Option<f64>,
}

impl From<Option<Stats>> for Quantiles {
    fn from(stats: Option<Stats>) -> Self {
        let ms = |pick: fn(&Stats) -> Nanos| stats.as_ref().map(pick).map(to_ms);
        Self { median: ms(|stats| stats.median), p95: ms(|stats| stats.p95), mean: ms(Stats::mean) }
    }
}

#[derive(serde::Serialize)]
struct MissingTimes {
    commands: u64,
    reason: &'static str,
}

#[derive(serde::Serialize)]
struct Note<'a> {
    level: Level,
    text: &'a str,
}

pub fn write(capture: &Capture, span: Span, out: &mut dyn Write) -> io::Result<()> {
    let (frames, set) = (capture.frames_in(span), frame_set::frame_set(capture, span));
    let kernels = kernels::kernel_table(capture, span);
    let steady = frames.iter().filter(|it| !it.warm_up && (set.keeps_disturbed || !it.disturbed));
    let steady = steady.filter(|it| !set.is_in_bursts || it.timing == Timing::Whole);
    let (site_totals, totals) = if span == Span::ALL {
        (capture.site_totals.clone(), capture.totals)
    } else {
        (sites::site_totals_in(capture, span), capture.counts_in(span))
    };
    let mark = capture.pipeline_settings(frames.last().filter(|_| span != Span::ALL).map(|last| last.index));
    let device = mark.and_then(|mark| mark.device).map(|id| capture.device(id)).or(capture.main_device());
    let column = |(name, time): (_, fn(&_) -> Option<Nanos>)| {
        (name, Stats::of(steady.clone().filter_map(time)).into())
    };
    let diagnosis = diagnose::diagnose(capture, Scope { span, ..Scope::REPORT });
    let notes = capture.notes.iter().map(|note| Note { level: note.level, text: &note.text });
    let caveats = diagnosis.caveats.iter().map(|text| Note { level: Level::Warning, text });
    let report = RunReport {
        format: REPORT_FORMAT,
        verdict: diagnosis.verdict,
        device: device.map(|device| &*device.name),
        device_details: device,
        settings: mark.map(|mark| Settings {
            source: &mark.source,
            input: &mark.input,
            stages: &mark.stages,
            switches: Ordered(mark.switches.iter().map(|(name, value)| (&**name, &**value)).collect()),
        }),
        basis: set.basis,
        frames: if span == Span::ALL { capture.frame_count() } else { frames.len() as u32 },
        warm_up_frames: frames.iter().filter(|frame| frame.warm_up).count(),
        frame_ms: set.time().filter(|_| !set.is_warm_up).map(to_ms),
        trace: super::json_trace::trace(capture, &set, &kernels),
        lost_records: capture.lost_records,
        cut_off: capture.is_cut_off(),
        detail_from_ms: to_ms(if Scope::REPORT.fits_in_memory(capture) { 0 } else { capture.detail_from }),
        totals: Ordered(COUNT_COLUMNS.map(|(name, count)| (name, count(&totals))).into()),
        steady: steady.clone().next().map(|_| Ordered(TIME_COLUMNS.map(column).into())),
        missing_times: capture
            .missing
            .iter()
            .map(|(why, &commands)| MissingTimes { commands, reason: why.reason() })
            .collect(),
        kernels: json_kernels::kernels(capture, &kernels),
        sites: super::json_trace::sites(capture, &site_totals),
        host: super::json_host::fields(capture, span),
        findings: diagnosis.findings.into_iter().map(Finding::from).collect(),
        notes: notes.chain(caveats).collect(),
    };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    writeln!(out)
}
