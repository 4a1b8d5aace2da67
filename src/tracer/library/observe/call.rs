//! One call of the program's, from its entry to its message.
//!
//! All our work comes before the driver is called or after it has returned, outside the recorded span.

use std::sync::atomic::Ordering::{Relaxed, Release};

use crate::api::Api;
use crate::fixes::{Hazard, Layer};
use crate::observe::bursts::Bursts;
use crate::observe::message::{Fact, Message, Priority};
use crate::observe::process::Process;
use crate::observe::queues::Collect;
use crate::observe::sites::{self, Site};
use crate::observe::thread::{INSIDE, Lane, Thread};
use crate::observe::times::Pending;
use crate::sys;
use crate::sys::handles::{Event, Queue};
use crate::sys::loader::Loader;

/// Reading the clock is much of what the commonest calls cost, so our cost is timed in one of this many.
const COST_SAMPLING: u64 = 17;
/// Of a spinning thread's looks at an event, one this often is enough to show that it spins.
const LOOK_INTERVAL_NS: u64 = 10_000;

pub struct Call {
    pub api: Api,
    pub loader: &'static Loader,
    pub process: &'static Process,
    /// None unless objects are tracked.
    pub layer: Option<Layer>,
    pub message: Message,
    /// Whose device times to fetch once the message is sent.
    pub collect: Collect,
    pub thread: &'static Thread,
    lane: Lane,
    site: Site,
    /// When we got it, if its cost is timed.
    entered: u64,
    start: u64,
    end: u64,
    /// How many calls' cost this one's stands for.
    weight: u64,
    wants_times: bool,
    /// What it has enqueued, if anything.
    pub command: Command,
    pending: Option<(Queue, Pending)>,
    /// Says that it has answered a request for a picture.
    pub picked: Option<Fact<'static>>,
}

#[derive(Clone, Copy, Default)]
pub struct Command {
    pub queue: Queue,
    /// Null unless the program has asked for it.
    pub event: Event,
    /// None if no times will be fetched.
    pub ticket: Option<u64>,
}

impl Call {
    /// None if the call is not to be recorded.
    #[inline(never)]
    pub fn enter(loader: &'static Loader, api: Api) -> Option<Self> {
        if INSIDE.get() {
            return None;
        }
        let process = Process::current()?;
        // A killed thread may hold a lock of ours or the driver's. But objects that a fix has replaced still need it.
        if sys::are_other_threads_killed() && !process.tracks_objects() {
            return None;
        }
        INSIDE.set(true);
        let thread = Thread::current();
        let count = thread.calls.replace(thread.calls.get() + 1);
        let weight = match api {
            Api::SetKernelArg | Api::EnqueueNDRangeKernel | Api::GetKernelInfo | Api::ReleaseKernel
                if count >= 64 * COST_SAMPLING =>
            {
                if count.is_multiple_of(COST_SAMPLING) {
                    COST_SAMPLING
                } else {
                    0
                }
            }
            _ => 1,
        };
        Some(Self {
            api,
            loader,
            process,
            layer: process.layer(loader),
            message: Message::default(),
            collect: Collect::IfDue,
            thread,
            lane: Lane::default(),
            site: Site::default(),
            entered: if weight > 0 { thread.clock.now() } else { 0 },
            start: 0,
            end: 0,
            weight,
            wants_times: process.is_timing.load(Relaxed),
            command: Command::default(),
            pending: None,
            picked: None,
        })
    }

    /// Whether a command that this call enqueues should get an event, for its device times.
    #[inline]
    pub fn wants_times(&self) -> bool {
        self.wants_times
    }

    /// For `--debug`.
    pub fn name_loader(&self) {
        let bit = 1 << self.loader.number;
        if self.process.named_loaders.fetch_or(bit, Relaxed) & bit == 0
            && let Some(module) = sys::Module::containing(self.loader.functions[0])
        {
            // SAFETY: the program is calling into it.
            let file = unsafe { module.file() };
            self.process.send(&Message::of(Fact::Loader { file: file.as_os_str().as_encoded_bytes() }));
        }
    }

    /// Lets the fixes know something, if objects are tracked.
    #[inline]
    pub fn tell(&self, news: impl FnOnce(&Layer)) {
        if let Some(layer) = &self.layer {
            news(layer);
        }
    }

    pub fn note_hazard(&self, hazard: Hazard) {
        self.tell(|layer| layer.note_hazard(hazard));
    }

    #[inline]
    pub fn before_command(&mut self, queue: Queue) {
        if let Some(layer) = &mut self.layer {
            layer.before_command(queue);
        }
    }

    /// Whether a fix has answered the call in the driver's place.
    #[inline]
    pub fn is_skipped(&self) -> bool {
        self.layer.as_ref().is_some_and(|layer| layer.is_skipped)
    }

    /// The event of the call's command, if we hold a reference to it.
    pub fn held_event(&self) -> Option<Event> {
        self.pending.map(|(_, pending)| pending.event)
    }

    /// The call is about to go to the driver. It may never come back, so the launcher can see it from now on.
    #[inline(never)]
    pub fn begin(&mut self) {
        let Self { api, process, thread, weight, .. } = *self;
        self.lane = thread.lane(process);
        let mut looked = 0;
        if process.session.sites {
            looked = if weight > 0 { thread.clock.now() } else { 0 };
            self.site = sites::of_call(process, thread, api);
        }
        self.start = thread.clock.now();
        if looked != 0 {
            process.header.sites_cost_ns.fetch_add(self.start.saturating_sub(looked) * weight, Relaxed);
        }
        if let Some(open) = self.lane.open_call {
            open.api.store(api as u32, Relaxed);
            open.site.store(self.site.number, Relaxed);
            open.start.store(self.start, Release);
        }
    }

    /// Starts the message, and says whether the call succeeded.
    #[inline(never)]
    pub fn end(&mut self, status: i32) -> bool {
        self.end = self.thread.clock.now().max(self.start);
        let Self { api, thread, site, start, end, lane: Lane { number: lane, .. }, .. } = *self;
        self.message = thread.message.take();
        self.message.restart(Priority::Usual);
        self.add(Fact::Call { api: api as u8, status, lane, site: site.number, start, end });
        if let Some((activation, witness)) = site.activation {
            self.add(Fact::Activation { activation: activation as u8, witness });
        }
        if self.is_skipped() {
            self.add(Fact::Skipped {});
        }
        status == 0
    }

    #[inline(always)]
    pub fn add(&mut self, fact: Fact) {
        self.message.add(fact);
    }

    /// Adds a fact that later calls will refer to.
    pub fn define(&mut self, fact: Fact) {
        self.message.priority = Priority::Vital;
        self.add(fact);
    }

    pub fn subject(&mut self, handle: u64) {
        self.add(Fact::Subject { handle });
    }

    #[inline(never)]
    pub fn waits_for(&mut self, events: &[Event]) {
        for event in events {
            self.add(Fact::WaitsFor { event: event.bits() });
        }
    }

    /// Notes a command. Its event is null, or the program's, or else one that only we asked for.
    ///
    /// # Safety
    /// The driver must have just accepted the queue and made the event.
    #[inline(never)]
    pub unsafe fn enqueued(&mut self, queue: Queue, event: Event, is_programs: bool) {
        // SAFETY: the caller's promise.
        let ticket = unsafe { self.ticket(queue) }.filter(|_| event != Event::NULL);
        // We keep a reference of our own exactly if we will ask for times.
        match (ticket, is_programs) {
            // SAFETY: the program has not seen the event yet, so it is alive.
            (Some(_), true) => unsafe { self.loader.retain(event) },
            // SAFETY: the one reference to it is ours.
            (None, false) if event != Event::NULL => unsafe { self.loader.release(event) },
            _ => {}
        }
        self.pending = ticket.map(|ticket| (queue, Pending { event, ticket }));
        let event = if is_programs { event } else { Event::NULL };
        self.command = Command { queue, event, ticket };
        self.tell(|layer| layer.note_command(self.api, queue, event));
        let place = u64::from(self.site.number) << 8 | self.api as u64;
        self.process.update_bursts(|bursts| bursts.note_command(place));
        self.add(Fact::Enqueued { queue: queue.bits(), event: event.bits(), ticket: ticket.unwrap_or(0) });
    }

    pub fn has_waited(&mut self, collect: Collect) {
        self.collect = collect;
        self.process.update_bursts(Bursts::note_wait);
    }

    /// The call has waited for a command of this queue.
    pub fn has_waited_for(&mut self, queue: Queue) {
        self.has_waited(Collect::Now);
        let Process { host_memory, queues, .. } = self.process;
        if host_memory.any_unready() && queues.is_in_order(queue) {
            self.has_seen_end_of(queue);
        }
    }

    /// All that was in the queue when the call began has ended.
    pub fn has_seen_end_of(&self, queue: Queue) {
        self.process.host_memory.settle(|map| map.queue == queue && map.queued_at <= self.start);
    }

    /// The call has found a command unfinished. Millions of such looks a second must not crowd out the commands.
    pub fn has_looked_in_vain(&mut self) {
        if self.end < self.thread.next_look.get() {
            self.message.priority = Priority::Spare;
        } else {
            self.thread.next_look.set(self.end + LOOK_INTERVAL_NS);
        }
    }

    /// The commands of these events have completed.
    pub fn has_seen_complete(&self, events: &[Event]) {
        self.process.host_memory.settle(|map| events.contains(&map.event));
    }

    /// Fetches the times of what has ended, before the call goes to the driver.
    pub fn collect_now(&mut self) {
        self.process.queues.collect(self.process, Collect::Now, &mut self.message);
    }

    #[inline(never)]
    pub fn finish(&mut self) {
        let Self { process, thread, end, .. } = *self;
        if let Some(picked) = self.picked.take() {
            self.define(picked);
        }
        // Only once it is sent may another thread collect the times, which must follow the call in the ring.
        let is_sent = process.send(&self.message);
        if let Some(open) = self.lane.open_call {
            open.start.store(0, Release);
        }
        match (is_sent, self.pending) {
            (true, Some((queue, pending))) => process.queues.watch(process, self.loader, queue, pending),
            // SAFETY: this gives back our reference.
            (false, Some((_, pending))) => unsafe { self.loader.release(pending.event) },
            (_, None) => {}
        }
        if !matches!(self.collect, Collect::IfDue) {
            process.take_in_what_has_arrived();
        }
        let collecting = process.queues.wants(self.collect, end).then(|| thread.clock.now().max(end));
        if collecting.is_some() {
            process.queues.collect(process, self.collect, &mut self.message);
        }
        thread.message.set(std::mem::take(&mut self.message));
        INSIDE.set(false);
        if self.weight > 0 || collecting.is_some() {
            let done = thread.clock.now().max(collecting.unwrap_or(end));
            let recorded = collecting.unwrap_or(done);
            let around = self.start.saturating_sub(self.entered) + recorded - end;
            process.header.cost_ns.fetch_add(around * self.weight + (done - recorded), Relaxed);
        }
    }
}
