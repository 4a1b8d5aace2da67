//! The JSON report's `host_lines` and `host`.

use crate::capture::host::{HostReport, Split};
use crate::capture::{Capture, host};
use crate::record::{Nanos, Site, SiteId, Span, State, Watch, to_ms};

/// Its fields are the report's own.
#[derive(Default, serde::Serialize)]
pub struct HostFields {
    host_lines: Vec<Line>,
    host: Option<Host>,
}

#[derive(serde::Serialize)]
struct Line {
    #[serde(flatten)]
    site: Site,
    called: Option<String>,
    #[serde(flatten)]
    times: Times,
    asleep_for: Option<&'static str>,
}

#[derive(serde::Serialize)]
struct Times {
    cpu_ms: f64,
    asleep_ms: f64,
    waiting_ms: Option<f64>,
}

#[derive(serde::Serialize)]
struct Host {
    #[serde(flatten)]
    times: Times,
    unknown_ms: f64,
    unplaced: Vec<Unplaced>,
    threads: Vec<Thread>,
    machine: Option<Machine>,
    limits: Vec<String>,
}

#[derive(serde::Serialize)]
struct Unplaced {
    after: Option<Site>,
    before: Option<Site>,
    #[serde(flatten)]
    times: Times,
    unknown_ms: f64,
    asleep_for: Option<&'static str>,
}

#[derive(serde::Serialize)]
struct Thread {
    process: Option<u32>,
    thread: u32,
    name: Option<String>,
    cpu_ms: f64,
    waiting_ms: Option<f64>,
    page_faults: Option<f64>,
}

#[derive(serde::Serialize)]
struct Machine {
    cores: u32,
    own_cores: f64,
    clscope_cores: f64,
    other_cores: f64,
    stolen_cores: f64,
}

pub fn fields(capture: &Capture, span: Span) -> HostFields {
    let Some(watch) = &capture.host.watch else { return HostFields::default() };
    let Some(report) = host::host_report(capture, span) else { return HostFields::default() };
    let lines = report.time.lines.iter().map(|line| Line {
        site: line.site.clone(),
        called: line.called.clone(),
        times: times(line.time, watch),
        asleep_for: line.asleep_for.map(State::name),
    });
    HostFields { host_lines: lines.collect(), host: Some(host(capture, &report, watch)) }
}

fn waiting(time: Nanos, watch: &Watch) -> Option<f64> {
    watch.knows_waiting.then(|| to_ms(time))
}

fn times(time: Split, watch: &Watch) -> Times {
    Times { cpu_ms: to_ms(time.cpu), asleep_ms: to_ms(time.asleep), waiting_ms: waiting(time.waiting, watch) }
}

fn host(capture: &Capture, report: &HostReport, watch: &Watch) -> Host {
    let site = |id: Option<SiteId>| id.map(|id| capture.site(id).clone());
    let unplaced = report.time.unplaced.iter().map(|gap| Unplaced {
        after: site(gap.after),
        before: site(gap.before),
        times: times(gap.time, watch),
        unknown_ms: to_ms(gap.time.unknown),
        asleep_for: gap.asleep_for.map(State::name),
    });
    let threads = report.threads.iter().map(|&(tid, used)| Thread {
        process: capture.host.task(tid).map(|task| task.pid),
        thread: tid,
        name: capture.host.task(tid).map(|task| task.name.clone()),
        cpu_ms: to_ms(used.cpu),
        waiting_ms: waiting(used.waiting, watch),
        page_faults: watch.fault_cost.map(|_| used.faults),
    });
    Host {
        times: times(report.time.total, watch),
        unknown_ms: to_ms(report.time.total.unknown),
        unplaced: unplaced.collect(),
        threads: threads.collect(),
        machine: report.crowding.map(|crowding| Machine {
            cores: crowding.cores,
            own_cores: crowding.cores_of(crowding.own),
            clscope_cores: crowding.cores_of(crowding.clscope),
            other_cores: crowding.cores_of(crowding.others),
            stolen_cores: crowding.cores_of(crowding.stolen),
        }),
        limits: watch.limits.clone(),
    }
}
