//! `kernel-bound`, `transfer-bound`, `host-bound`, `launch-bound` and `source-bound`: what holds the time that
//! no cause explains.
//!
//! `host-bound`: your own code holds most of the frame. It names the lines. Billed: up to their time.

use itertools::Itertools;

use super::slow_transfer;
use crate::capture::{Basis, Counts, Share, first_launch};
use crate::diagnose::spans::SpanSet;
use crate::diagnose::study::{Advice, Bill, Draft, Piece, StudiedCall, Study, Under, is_tiny, lowercased};
use crate::diagnose::{Cost, Finding, Role};
use crate::libraries::Topic;
use crate::record::{Api, Nanos, Producer, Span};
use crate::units::{bytes, duration};

/// Less than this part of a frame limits nothing.
const LEAST_DIVISOR: Nanos = 20;
/// A library call that spends less than this outside OpenCL only prepares its commands.
const PREPARING_NS: Nanos = 100_000;

#[derive(Clone, Copy, PartialEq)]
enum Limit {
    Source,
    Calls,
    Host,
    Transfers,
    Kernels,
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    if study.steady.is_empty() || study.frames.is_empty() || study.host.is_paced {
        return Vec::new();
    }
    if study.is_paced() {
        return vec![paced(study)];
    }
    let preparing = library_preparation(study);
    let parts = [
        (Limit::Source, study.measure(calls_of(study, Share::Source), Under::AnyDeviceWork)),
        (
            Limit::Calls,
            study.measure(cost_of_calling(study).chain(preparing.iter().copied()), Under::Nothing),
        ),
        (Limit::Host, study.host_working(study.measure(host_work(study, &preparing), Under::Nothing))),
        (Limit::Transfers, slow_transfer::exposed(study, &large_transfers(study))),
        (Limit::Kernels, study.measure(kernel_runs(study), Under::Nothing)),
    ];
    // The host's work and the device's go on at once, so the longer one sets the pace. A device that is hardly
    // ever idle does so whatever the host does meanwhile, which may be to wait in a way of its own.
    let is_saturated = study.time_of(&study.device_runs) * 10 >= study.frame_time * 9;
    // Where records were lost, the time between two calls may hold any number of others.
    let is_host_known = !is_saturated && study.capture.lost_records == 0;
    let contenders = parts.iter().filter(|(limit, _)| *limit != Limit::Host || is_host_known);
    let Some((largest, bill)) = contenders.max_by_key(|(_, bill)| bill.time) else { return Vec::new() };

    // What a run does after its set-up has a limit of its own.
    let holds_most = bill.time * 2 > study.frame_time - study.set_up_time - study.start_up - study.host.lost;
    let stands_in = !study.has_costly_fault && study.is_timed() && bill.time > study.host.most_set_aside;
    let kernels = study.time_of(&study.kernel_runs);
    let mut findings = Vec::new();
    for (limit, bill) in parts.iter().filter(|_| holds_most || stands_in) {
        // A run is read for its kernels too, whatever else takes longer.
        let is_wanted = limit == largest || (study.basis == Basis::Run && *limit == Limit::Kernels);
        if !is_wanted || bill.time * LEAST_DIVISOR < study.frame_time {
            continue;
        }
        let words = Words { study, bill, is_largest: limit == largest };
        findings.push(match limit {
            Limit::Source => words.source(),
            Limit::Calls => words.calls(),
            Limit::Host => words.host(kernels),
            Limit::Transfers => words.transfers(kernels),
            Limit::Kernels => words.kernels(),
        });
    }
    findings
}

fn calls_of(study: &Study, share: Share) -> impl Iterator<Item = Piece> {
    let of_share = move |seen: &&StudiedCall| seen.on_host && study.capture.call_share(seen.call) == share;
    study.calls.iter().filter(of_share).map(|seen| seen.piece(seen.call.span))
}

fn large_transfers<'a>(study: &Study<'a>) -> Vec<StudiedCall<'a>> {
    let mut transfers = slow_transfer::transfers(study);
    transfers.retain(|seen| !is_tiny(study, seen));
    transfers
}

fn kernel_runs(study: &Study) -> impl Iterator<Item = Piece> {
    let launches = study.calls.iter().filter(|seen| !is_tiny(study, seen));
    launches.filter_map(|seen| Some(seen.piece(seen.computing()?)))
}

/// Calls and waits during which the device does nothing of weight, and commands that are all fixed cost.
fn cost_of_calling(study: &Study) -> impl Iterator<Item = Piece> {
    let (mut excused, mut tiny) = (Vec::new(), Vec::new());
    for seen in &study.calls {
        excused.extend(seen.call.command().and_then(|id| first_launch::inferred_compile(study.capture, id)));
        if is_tiny(study, seen) {
            tiny.extend(seen.run().map(|run| seen.piece(run)));
            continue;
        }
        let is_hidden = !study.host_sets_the_pace || study.displaces_the_host(seen) || seen.call.is_sync();
        excused.extend(seen.run().filter(|_| is_hidden));
        excused.extend(study.capture.staging(seen.call).map(|(_, span)| span));
    }
    let excused: SpanSet = excused.into_iter().collect();
    // Without device times, a wait may be for any amount of work.
    let waits = calls_of(study, Share::Sync).filter(|_| study.is_timed()).collect_vec();
    let calls = calls_of(study, Share::Api).chain(waits);
    calls.flat_map(move |piece| piece.without(&excused)).chain(tiny)
}

/// What library calls that queue commands spend between their OpenCL calls, where that is little.
fn library_preparation(study: &Study) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for frame in &study.frames {
        let lane = &study.capture.threads[frame.thread.index()];
        for invocation in lane.invocations_in(frame.span) {
            let own = study.own_code.within(invocation.span.intersect(frame.span)).collect_vec();
            let calls_opencl = !lane.slice(invocation.span).1.is_empty();
            if calls_opencl && own.iter().map(|span| span.duration()).sum::<Nanos>() < PREPARING_NS {
                let site = Some(invocation.site);
                pieces.extend(
                    own.into_iter().flat_map(|span| Piece { site, span }.without(&study.device_runs)),
                );
            }
        }
    }
    pieces
}

fn host_work(study: &Study, preparing: &[Piece]) -> Vec<Piece> {
    study
        .own_code
        .without(&preparing.iter().map(|piece| piece.span).collect())
        .spans()
        .map(Piece::from)
        .collect()
}

fn paced(study: &Study) -> Finding {
    let idle = study.usual(|frame| frame.charged(Share::Idle));
    let finding = study.finding(Draft {
        rule: "source-bound",
        title: "The source sets the pace".into(),
        role: Role::Limit,
        cost: Cost::Nothing,
        bill: None,
        calls: &[],
        summary: format!(
            "Each frame is done in {}, and then waits {}.",
            duration(study.frame_time),
            duration(idle)
        ),
        evidence: "The pipeline keeps up with its source, so no change to it raises the rate.".into(),
    });
    Finding { fix: "Run a file flat out to see what would limit it otherwise.".into(), ..finding }
}

struct Words<'a> {
    study: &'a Study<'a>,
    bill: &'a Bill,
    is_largest: bool,
}

impl Words<'_> {
    fn finding(
        &self,
        rule: &'static str,
        title: String,
        calls: &[StudiedCall],
        summary: String,
        evidence: String,
    ) -> Finding {
        let (role, cost, bill) = (Role::Limit, Cost::AtMost(self.bill.time), Some(self.bill));
        self.study.finding(Draft { rule, title, role, cost, bill, calls, summary, evidence })
    }

    /// `subject` is singular.
    fn title(&self, subject: &str) -> String {
        match self.bill.time {
            _ if !self.is_largest => format!("{subject} takes much of the rest"),
            time if time * 2 > self.study.frame_time => format!("{subject} sets the pace"),
            time if time < self.study.set_up_time => {
                format!("After set-up, {} takes the most time", lowercased(subject))
            }
            _ => format!("{subject} takes the most time"),
        }
    }

    fn part(&self) -> String {
        self.study.part(self.bill.time)
    }

    fn kernels(&self) -> Finding {
        let study = self.study;
        let launches = study.calls_where(|seen| seen.computing().is_some());
        let by_name = launches.into_iter().into_group_map_by(|seen| study.capture.kernel_name(seen.call));
        let ranked = by_name.into_iter().map(|(name, calls)| {
            let time = study.time_of(&calls.iter().filter_map(StudiedCall::computing).collect());
            (time, name.map_or("fills and copies".into(), |name| format!("`{name}`")), calls)
        });
        let ranked = ranked.sorted_by(|a, b| b.0.cmp(&a.0).then(a.1.cmp(&b.1))).collect_vec();
        let (most, name, calls) = ranked.first().map_or((0, "", &[][..]), |it| (it.0, &it.1, &it.2));
        let title = match most * 10 >= self.bill.time * 9 && name.starts_with('`') {
            true => self.title(&format!("The kernel {name}")),
            false => format!("{}, {name} most of all", self.title("The kernels' work")),
        };
        let summary = format!("Kernels account for {}, {name} most of all.", self.part());
        let evidence =
            ranked.iter().take(3).map(|(time, name, _)| format!("{name} {}", study.each(*time))).join(", ");
        let mut finding = self.finding("kernel-bound", title, calls, summary, evidence + ".");
        // The verdict names the first place, which must be one that launches the kernel that it names.
        let launches_it =
            |site: &_| calls.iter().rev().take(1_000).any(|seen| study.site(seen) == Some(site));
        if let Some(first) = finding.places.iter().position(|place| launches_it(&place.site)) {
            finding.places[..=first].rotate_right(1);
        }
        let mut finding = study.advise(finding, Advice { subject: name, ..Topic::KernelBound.into() });
        if study.capture.begin.producer == Producer::Tracer && name.starts_with('`') {
            let kernel = name.trim_matches('`');
            finding.fix = format!(
                "{} To find why it is slow: `clscope lift --kernel {kernel} --to lifted -- PROGRAM`, then `clscope replay lifted`.",
                finding.fix
            );
        }
        finding
    }

    fn transfers(&self, kernels: Nanos) -> Finding {
        let study = self.study;
        let moved =
            |count: fn(&Counts) -> u64| bytes(study.usual(|frame| count(&frame.counts) as Nanos) as u64);
        let summary =
            format!("Transfers take {}, and kernels {}.", study.each(self.bill.time), duration(kernels));
        let [up, down, mapped] =
            [moved(|c| c.upload_bytes), moved(|c| c.download_bytes), moved(|c| c.mapped_bytes)];
        let evidence = format!("In that time, {up} go up, {down} come down and {mapped} are mapped.");
        let calls = large_transfers(study);
        let finding = self.finding("transfer-bound", self.title("Moving data"), &calls, summary, evidence);
        study.advise(finding, Topic::TransferBound)
    }

    fn host(&self, kernels: Nanos) -> Finding {
        let study = self.study;
        let places = study.host_places(&study.host.time, |time| time.cpu.saturating_add(time.unknown));
        let seen = study.host.time.total;
        let (verb, doubt) = match seen.unknown * 2 > seen.total() {
            true => ("spends", " Whether it runs or sleeps then was not sampled."),
            false => ("works for", ""),
        };
        let summary = format!("The host {verb} {} outside OpenCL.", self.part());
        let mut evidence = format!("That is {} between its OpenCL calls.{doubt}", study.each(self.bill.time));
        if study.is_timed() {
            let hidden = study.usual(|frame| frame.hidden().unwrap_or(0));
            evidence += &format!(
                " Kernels take {}; {} of device time is hidden under it already.",
                duration(kernels),
                duration(hidden)
            );
        }
        let finding =
            self.finding("host-bound", self.title("The program's own code"), &[], summary, evidence);
        study.advise(Finding { places, ..finding }, Topic::HostBound)
    }

    fn calls(&self) -> Finding {
        let study = self.study;
        let summary = format!("The fixed cost of calls, launches and waits comes to {}.", self.part());
        let commands = study.calls.iter().filter(|seen| seen.command.is_some()).count();
        let mut evidence = format!("The program queues {}", study.how_often(commands, "command"));
        if study.is_timed() {
            let idle = study.frame_time - study.time_of(&study.device_runs);
            evidence += &format!(", and leaves the device idle for {}", study.part(idle));
        }
        let launches = study.calls_where(|seen| seen.share() == Some(Share::Kernel));
        let title = self.title("The cost of making calls");
        study.advise(
            self.finding("launch-bound", title, &launches, summary, evidence + "."),
            Topic::LaunchBound,
        )
    }

    fn source(&self) -> Finding {
        let study = self.study;
        let calls = study.calls_where(|seen| study.capture.call_share(seen.call) == Share::Source);
        let copies = calls.iter().filter(|seen| seen.call.api == Api::CopyIn).map(|seen| seen.call.span);
        let copying: Nanos = study.in_a_frame(copies.map(Span::duration).sum());
        let summary = format!("Getting the pixels takes {}.", self.part());
        let evidence =
            format!("Copying the frame in takes {}; the rest is waiting for the decoder.", duration(copying));
        let fix = "Use --preload to measure the device alone. In your own code: decode on another thread, \
                   straight into pinned or mapped memory.";
        Finding {
            fix: fix.into(),
            ..self.finding("source-bound", self.title("The source"), &calls, summary, evidence)
        }
    }
}
