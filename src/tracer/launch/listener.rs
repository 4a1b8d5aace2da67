//! Empties the rings of all traced processes into one record stream.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::session::{Ring, Session};
use super::system::{self, monotonic_ns};
use crate::libraries::opencv;
use crate::record::fix::Refusal;
use crate::record::{Begin, Encoder, End, Fix, FixCalls, FixKind, Level, Nanos, Note, Plan, TraceRecord};
use crate::tracer::host::HostWatch;
use crate::tracer::protocol::layout::{FixCounts, Route};
use crate::tracer::protocol::{Fact, messages};
use crate::tracer::translate::{Open, Process, Stream};
use crate::tracer::{Launch, LiftRequest, TraceEvent, picture_request};
use crate::units::count;

struct TracedProcess {
    ring: Ring,
    process: Process,
    /// What was last drained from the ring.
    bytes: Vec<u8>,
    /// The calls that it was in just before that.
    open: Vec<Open>,
    is_gone: bool,
}

pub struct Listener {
    traced: Vec<TracedProcess>,
    session: Session,
    stream: Stream,
    host: HostWatch,
    cost: u64,
    sites_cost: u64,
}

impl Listener {
    pub fn new(session: Session, host: HostWatch, begin: &Begin, origin: u64, launch: &Launch) -> Self {
        let mut stream = Stream::new(Encoder::new(begin), origin, launch, session.folder());
        if !launch.fixes.is_empty() {
            stream.encoder.trace(&plan_record(0, &launch.fixes));
        }
        Self { session, traced: Vec::new(), stream, host, cost: 0, sites_cost: 0 }
    }

    pub fn switch_to(&mut self, fixes: &[Fix]) {
        let (written, stream) = (self.session.write_plan(fixes), &mut self.stream);
        let at = stream.time(monotonic_ns());
        match written {
            Ok(()) => stream.encoder.trace(&plan_record(at, fixes)),
            Err(error) => {
                let text = format!("The fixes could not be changed: {error}");
                stream.encoder.note(&Note { at, level: Level::Warning, text });
            }
        }
    }

    pub fn lift(&mut self, request: &LiftRequest) {
        let (at, kernel) = (self.stream.time(monotonic_ns()), &request.kernel);
        let text = match self.session.write_lift(request) {
            Ok(()) => format!(
                "A launch of `{kernel}` is being lifted. That slows its frame, and its time is that of a copy."
            ),
            Err(error) => format!("A launch of `{kernel}` could not be asked for: {error}"),
        };
        self.stream.encoder.note(&Note { at, level: Level::Warning, text });
    }

    pub fn ask_for_pictures(&mut self, request: &picture_request::Request) {
        if let Err(error) = self.session.write_picture_request(request) {
            let (at, text) =
                (self.stream.time(monotonic_ns()), format!("Pictures could not be asked for: {error}"));
            self.stream.encoder.note(&Note { at, level: Level::Warning, text });
        }
    }

    pub fn take_pictures(&mut self) -> Vec<TraceEvent> {
        picture_events(&mut self.stream)
    }

    /// The records of all that has been said since the last call.
    pub fn listen(&mut self) -> Vec<u8> {
        self.listen_at(monotonic_ns())
    }

    /// What is still open is taken to have been so at `now`.
    fn listen_at(&mut self, now: u64) -> Vec<u8> {
        let Self { session, traced, stream, .. } = self;
        let each = |ring: Ring| TracedProcess {
            process: Process::new(ring.pid),
            ring,
            bytes: Vec::new(),
            open: Vec::new(),
            is_gone: false,
        };
        traced.extend(session.new_rings().into_iter().map(each));
        let (mut processes, mut heard) = (Vec::new(), Vec::new());
        for (n, TracedProcess { ring, process, bytes, open, is_gone }) in traced.iter_mut().enumerate() {
            // Asked before draining, so that its last words are among what is drained.
            *is_gone = ring.is_abandoned();
            *open = ring.open_calls();
            bytes.clear();
            ring.drain(bytes);
            let header = ring.header();
            stream.lost = stream.lost.saturating_add(header.lost.swap(0, Relaxed));
            self.cost = self.cost.saturating_add(header.cost_ns.swap(0, Relaxed));
            self.sites_cost = self.sites_cost.saturating_add(header.sites_cost_ns.swap(0, Relaxed));
            take_fix_counts(&header.fix_counts, &mut stream.encoder);
            processes.push(process);
            if !bytes.is_empty() {
                heard.push((n, &bytes[..]));
            }
        }
        // Each process's messages keep their order, and those of different processes are merged by time.
        let is_alone = heard.len() == 1;
        let timed = heard.into_iter().map(|(n, bytes)| {
            messages(bytes).scan(0, move |time, facts| {
                if !is_alone && let Some(Fact::Call { end, .. }) = facts.clone().next() {
                    *time = end;
                }
                Some((*time, n, facts))
            })
        });
        for (_, n, facts) in itertools::kmerge_by(timed, |a: &(u64, _, _), b: &(u64, _, _)| a.0 < b.0) {
            processes[n].read(facts, stream);
        }
        let now = stream.time(now);
        traced.retain_mut(|each| {
            each.process.flush(now, stream);
            each.process.note_open_calls(&each.open, now, each.is_gone, stream);
            if each.is_gone {
                each.process.end(stream);
            }
            !each.is_gone
        });
        for (pid, tid) in stream.new_callers.drain(..) {
            self.host.follow(pid, tid);
        }
        self.host.write(&mut stream.encoder);
        if stream.lost > 0 {
            stream.encoder.lost(std::mem::take(&mut stream.lost));
        }
        stream.encoder.take()
    }

    /// The last events, once the program has ended.
    pub fn finish(mut self, exit_status: i32, ended: u64) -> Vec<TraceEvent> {
        let mut bytes = self.listen_at(ended);
        self.log_routes();
        let at = self.stream.time(ended);
        for text in self.remarks(exit_status) {
            self.stream.encoder.note(&Note { at, level: Level::Warning, text });
        }
        if self.stream.commands > 0 {
            for text in self.stream.lacks.notes() {
                self.stream.encoder.note(&Note { at, level: Level::Info, text });
            }
        }
        self.host.finish(at, &mut self.stream.encoder);
        for each in &mut self.traced {
            each.process.end(&mut self.stream);
        }
        let [tracer_cost, sites_cost] = [self.cost, self.sites_cost].map(|cost| Nanos::try_from(cost).ok());
        self.stream.encoder.end(&End { at, exit_status: Some(exit_status), tracer_cost, sites_cost });
        bytes.extend(self.stream.encoder.take());
        self.stream.reads.sort_by_key(|read| read.command);
        let mut events = vec![TraceEvent::Stream(bytes)];
        events.extend(picture_events(&mut self.stream));
        if !self.stream.reads.is_empty() {
            events.push(TraceEvent::Reads(self.stream.reads));
        }
        events
    }

    fn log_routes(&self) {
        let header = self.session.header();
        let [loaded, rings] = [&header.loaded, &header.rings].map(|count| count.load(Relaxed));
        log::debug!("processes that loaded the tracer: {loaded}; of those, called OpenCL: {rings}");
        for (route, how) in [
            (Route::Linked, "by the program's links"),
            (Route::LookedUp, "by functions looked up at run time"),
            (Route::Layer, "as a layer of the loader"),
        ] {
            let was_used = header.routes[route as usize].load(Relaxed) > 0;
            log::debug!("attached {how}: {}", if was_used { "yes" } else { "no" });
        }
    }

    /// Why the recording is empty, or not whole.
    fn remarks(&self, exit_status: i32) -> Vec<String> {
        let (stream, unheard) = (&self.stream, self.session.unheard());
        let mut remarks = Vec::new();
        if unheard > 0 {
            let (processes, folder) = (count(unheard.into(), "process"), self.session.folder().display());
            remarks
                .push(format!("{processes} could not be recorded, for lack of room or access in {folder}."));
        } else if self.session.header().loaded.load(Relaxed) == 0 {
            remarks.push(system::NEVER_ATTACHED.into());
        } else if stream.calls == 0 && exit_status != 0 {
            remarks.push(format!(
"The program failed with status {exit_status} before its first OpenCL call. Its own output may say why."
));
        } else if stream.commands == 0 {
            let hint = if stream.mentions_opencv() { opencv::WHEN_IT_USES_OPENCL } else { "" };
            remarks.push(format!("{}{hint}", if stream.calls == 0 { NO_CALLS } else { NO_DEVICE }));
        }
        let header = self.session.header();
        for (children, why) in [
            (&header.children_32_bit, "the tracer enters only 64-bit programs"),
            (&header.children_closed, "Windows did not let the tracer in"),
        ] {
            if let children @ 1.. = children.load(Relaxed) {
                let children = count(children.into(), "child process");
                remarks.push(format!("{children} could not be recorded, because {why}."));
            }
        }
        if !self.traced.is_empty() {
            let processes = count(self.traced.len() as u64, "process");
            remarks
                .push(format!("The program left {processes} running, whose later calls are not recorded."));
        }
        remarks
    }
}

fn picture_events(stream: &mut Stream) -> Vec<TraceEvent> {
    stream.pictures.drain(..).map(|snapshot| TraceEvent::Picture(Box::new(snapshot))).collect()
}

fn plan_record(at: Nanos, fixes: &[Fix]) -> TraceRecord {
    TraceRecord::Plan(Plan { at, fixes: fixes.iter().map(Fix::to_string).collect() })
}

fn take_fix_counts(counts: &FixCounts, encoder: &mut Encoder) {
    let take = |count: &AtomicU64| if count.load(Relaxed) == 0 { 0 } else { count.swap(0, Relaxed) };
    for (kind, count) in FixKind::ALL.into_iter().zip(counts) {
        let refused =
            Refusal::REASONS.iter().zip(count.refused.iter().map(take)).filter(|(_, calls)| *calls > 0);
        let refused: BTreeMap<_, _> = refused.map(|(&reason, calls)| (reason.to_owned(), calls)).collect();
        let applied = take(&count.applied);
        if applied > 0 || !refused.is_empty() {
            encoder.trace(&TraceRecord::FixCalls(FixCalls { fix: kind.name().into(), applied, refused }));
        }
    }
}

const NO_CALLS: &str = "The tracer attached, but the program made no OpenCL call. If it starts its work in \
                        a container, on another machine, through sudo or with a cleared environment, run \
                        `clscope trace` there.";
const NO_DEVICE: &str = "The program called OpenCL, but used no device: it queued no command. `clscope \
                         doctor` shows which devices it could have found.";
