//! What each place in a program, or each op, has cost.

use smallvec::SmallVec;

use super::{CallEntry, Capture, CommandEntry, Counts, Share, first_launch};
use crate::record::{Api, Invocation, Nanos, SiteId, Span};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SiteTotals {
    /// How often its library function was called, or else how many OpenCL calls it made.
    pub calls: u64,
    /// The time in those calls, as a stopwatch around the line would give it.
    pub host: Nanos,
    /// The part of `host` in which it waited for the device.
    pub blocked: Nanos,
    /// The sites whose commands it waited for, itself included, and for how long.
    pub blocked_for: SmallVec<[(SiteId, Nanos); 2]>,
    /// How long other sites waited for its commands.
    pub held_up_others: Nanos,
    /// Its builds, and what was compiled at its first launches.
    pub compile: Nanos,
    pub counts: Counts,
    /// It has made at least one OpenCL call.
    pub calls_opencl: bool,
    device: Nanos,
    untimed_commands: u64,
    invoked: bool,
}

impl SiteTotals {
    /// Whether its calls are a library function's, and not single OpenCL calls.
    pub fn is_invoked(&self) -> bool {
        self.invoked
    }

    /// How long the device ran its commands. None if any of them has no device times.
    pub fn device(&self) -> Option<Nanos> {
        (self.untimed_commands == 0).then_some(self.device)
    }

    /// The site whose work it waited for longest, and for how long.
    pub fn mostly_blocked_for(&self) -> Option<(SiteId, Nanos)> {
        self.blocked_for.iter().copied().max_by_key(|&(_, time)| time)
    }

    /// Its host time, with each wait moved to the site whose work was waited for. `id` is its own.
    pub fn cost(&self, id: SiteId) -> Nanos {
        let for_others = self.blocked_for.iter().filter(|(site, _)| *site != id).map(|&(_, time)| time);
        let for_others = for_others.fold(0, Nanos::saturating_add).min(self.blocked);
        (self.host - for_others).max(0).saturating_add(self.held_up_others)
    }
}

fn add(sum: &mut Nanos, time: Nanos) {
    *sum = sum.saturating_add(time);
}

/// Like `site_totals`, for the calls in memory that began during `span`. The cost follows their number.
pub fn site_totals_in(capture: &Capture, span: Span) -> Vec<SiteTotals> {
    site_totals_over(capture, &[span])
}

/// The same for several spans that do not overlap.
pub fn site_totals_over(capture: &Capture, spans: &[Span]) -> Vec<SiteTotals> {
    let mut totals = vec![SiteTotals::default(); capture.sites.len()];
    for &span in spans {
        for lane in capture.threads_during(span) {
            for call in lane.slice(span).1.iter().filter(|call| call.span.start >= span.start) {
                tally_call(capture, &mut totals, call);
                if let Some(command) = capture.command_of(call).filter(|command| command.is_resolved()) {
                    tally_command(capture, &mut totals, call, command);
                }
            }
        }
        for invocation in capture.threads_during(span).flat_map(|lane| lane.invocations_in(span)) {
            // A library call begins before its first OpenCL call, where a frame may be cut.
            if invocation.span.end <= span.end {
                tally_invocation(&mut totals, invocation);
            }
        }
    }
    totals
}

pub(super) fn tally_call(capture: &Capture, totals: &mut [SiteTotals], call: &CallEntry) {
    let Some(site) = call.site().map(|id| &mut totals[id.index()]) else { return };
    let time = call.span.duration();
    capture.count(call, &mut site.counts);
    site.calls_opencl = true;
    if !site.invoked {
        site.calls += 1;
        add(&mut site.host, time);
    }
    match capture.call_share(call) {
        Share::Sync => add(&mut site.blocked, time),
        Share::Compile => add(&mut site.compile, time),
        _ if call.api == Api::Reference => add(&mut site.device, time),
        _ => {}
    }
}

pub(super) fn tally_command(
    capture: &Capture,
    totals: &mut [SiteTotals],
    call: &CallEntry,
    command: &CommandEntry,
) {
    let Some(id) = call.site().filter(|_| command.share().is_some()) else { return };
    let site = &mut totals[id.index()];
    let Some(run) = command.run() else { return site.untimed_commands += 1 };
    add(&mut site.device, run.duration());
    let compile = call.command().and_then(|id| first_launch::inferred_compile(capture, id));
    add(&mut site.compile, compile.map_or(0, Span::duration));

    let Some(wait) = command.waited_by.and_then(|at| capture.call(at)) else { return };
    // From when nothing else stood in its way, so that launch latency and compiling count as its doing.
    let turn = capture.commands.unblocked_at(command).map_or(run.start, |ready| ready.min(run.start));
    let time = Span::new(turn.max(call.span.start), run.end).intersect(wait.span).duration();
    let Some(waiter) = wait.site().filter(|_| time > 0) else { return };
    add(&mut site.held_up_others, if waiter == id { 0 } else { time });
    let blocked_for = &mut totals[waiter.index()].blocked_for;
    match blocked_for.iter_mut().find(|(site, _)| *site == id) {
        Some((_, sum)) => add(sum, time),
        None => blocked_for.push((id, time)),
    }
}

pub(super) fn tally_invocation(totals: &mut [SiteTotals], invocation: &Invocation) {
    let site = &mut totals[invocation.site.index()];
    if !std::mem::replace(&mut site.invoked, true) {
        (site.calls, site.host) = (0, 0);
    }
    site.calls += 1;
    add(&mut site.host, invocation.span.duration());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::testing::{Script, US};
    use crate::record::{CommandKind, Site};

    #[test]
    fn a_wait_is_charged_to_the_line_whose_work_it_waited_for() {
        let mut script = Script::trace();
        let [flow, mean] = [(); 2].map(|()| script.encoder.site(&Site::default()));
        let kernel = script.kernel("flow", (0, 0));
        script.site = Some(flow);
        let launch = script.launch(kernel, (10, 20));
        script.site = Some(mean);
        let read = script.transfer(CommandKind::Read, true, (40, 1_100));
        script.ran(launch, 15, (30, 1_040));
        script.ran(read, 45, (1_050, 1_090));
        for (site, start, end) in [(flow, 5, 25), (mean, 35, 1_135)] {
            script.encoder.invocation(Invocation {
                thread: script.thread,
                site,
                span: Span::new(start * US, end * US),
            });
        }
        let capture = script.capture();

        let [of_flow, of_mean] = &capture.site_totals[..] else { panic!() };
        assert_eq!((of_flow.device(), of_flow.blocked, of_flow.calls), (Some(1_010 * US), 0, 1));
        assert_eq!((of_mean.device(), of_mean.blocked), (Some(40 * US), 1_060 * US));
        assert_eq!(of_mean.mostly_blocked_for(), Some((flow, 1_000 * US)));
        assert_eq!((of_flow.cost(flow), of_mean.cost(mean)), (1_020 * US, 100 * US));
        assert_eq!(site_totals_in(&capture, Span::new(0, capture.now)), capture.site_totals);
    }
}
