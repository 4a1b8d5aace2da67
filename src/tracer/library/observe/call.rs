//! One call of the program's, from its entry to its message.
//!
//! Nearly all our work comes after the driver has returned, and so lies outside the recorded span.

use std::sync::atomic::Ordering::Relaxed;

use crate::api::Api;
use crate::observe::message::{Fact, Message};
use crate::observe::process::Process;
use crate::observe::queues::{Collect, Pending};
use crate::observe::thread::{INSIDE, Thread};
use crate::sys::loader::Loader;
use crate::sys::{self, Address};

/// Reading the clock is much of what the commonest calls cost, so our cost is timed in one of this many.
const COST_SAMPLING: u64 = 17;

pub struct Call {
    pub api: Api,
    pub loader: &'static Loader,
    pub process: &'static Process,
    pub message: Message,
    /// Whose device times to fetch once the message is sent.
    pub collect: Collect,
    pub thread: &'static Thread,
    start: u64,
    end: u64,
    /// How many calls' cost this one's stands for.
    weight: u64,
    /// Where the driver puts its status and its event: in the program's variables, or in the two below.
    status_at: Address,
    event_at: Address,
    own_status: i32,
    own_event: Address,
    pending: Option<(Address, Pending)>,
}

impl Call {
    /// None if the call is not to be recorded. The result must stay where it is until it is finished.
    #[inline(never)]
    pub fn enter(loader: &'static Loader, api: Api) -> Option<Self> {
        let process = (!INSIDE.get()).then(Process::current)??;
        INSIDE.set(true);
        Some(Self {
            api,
            loader,
            process,
            message: Message::default(),
            collect: Collect::IfDue,
            thread: Thread::current(),
            start: 0,
            end: 0,
            weight: 1,
            status_at: 0,
            event_at: 0,
            own_status: 0,
            own_event: 0,
            pending: None,
        })
    }

    /// Makes sure that the driver has somewhere to put its status.
    pub fn status_at(&mut self, programs: Address) -> Address {
        self.status_at = if programs == 0 { &raw mut self.own_status as Address } else { programs };
        self.status_at
    }

    /// Makes sure that the driver gives an event, if device times are wanted.
    #[inline]
    pub fn event_at(&mut self, programs: Address) -> Address {
        let wanted = programs == 0 && self.process.session.device_times;
        self.event_at = if wanted { &raw mut self.own_event as Address } else { programs };
        self.event_at
    }

    #[inline(never)]
    pub fn begin(&mut self) {
        self.start = self.thread.clock.now();
    }

    /// Starts the message, and says whether the call succeeded. `returned` is a returned status, or 0.
    #[inline(never)]
    pub fn end(&mut self, returned: i32) -> bool {
        self.end = self.thread.clock.now().max(self.start);
        let Self { api, process, thread, start, end, .. } = *self;
        // SAFETY: the driver has just written there.
        let status = if self.status_at == 0 { returned } else { unsafe { sys::read(self.status_at) } };
        let count = thread.calls.replace(thread.calls.get() + 1);
        if matches!(api, Api::SetKernelArg | Api::EnqueueNDRangeKernel) && count >= 64 * COST_SAMPLING {
            self.weight = if count.is_multiple_of(COST_SAMPLING) { COST_SAMPLING } else { 0 };
        }
        let (lane, mut site) = (thread.lane(process), 0);
        if process.session.sites {
            site = thread.site(process, api);
            if self.weight > 0 {
                process
                    .header
                    .sites_cost_ns
                    .fetch_add(thread.clock.now().saturating_sub(end) * self.weight, Relaxed);
            }
        }
        self.message = thread.message.take();
        self.message.bytes.clear();
        self.message.vital = false;
        self.add(Fact::Call { api: api as u8, status, lane, site, start, end });
        status == 0
    }

    #[inline(always)]
    pub fn add(&mut self, fact: Fact) {
        self.message.add(fact);
    }

    /// Adds a fact that later calls will refer to.
    pub fn define(&mut self, fact: Fact) {
        self.message.vital = true;
        self.add(fact);
    }

    pub fn subject(&mut self, handle: Address) {
        self.add(Fact::Subject { handle: handle as u64 });
    }

    #[inline(never)]
    pub unsafe fn waits_for(&mut self, count: u32, events: Address) {
        // SAFETY: the driver has accepted the list.
        for &event in unsafe { sys::slice::<Address>(events, count as usize) } {
            self.add(Fact::WaitsFor { event: event as u64 });
        }
    }

    /// Notes a command that the driver has accepted.
    #[inline(never)]
    pub unsafe fn enqueued(&mut self, queue: Address) {
        // SAFETY: the driver has just written the event, and has accepted the queue.
        let (event, ticket) = unsafe { (sys::read::<Address>(self.event_at), self.ticket(queue)) };
        let is_programs = event != 0 && self.event_at != &raw mut self.own_event as Address;
        let ticket = ticket.filter(|_| event != 0);
        if ticket.is_some() == is_programs && event != 0 {
            // We keep a reference of our own exactly if we will ask for times.
            // SAFETY: the program has not seen the event yet, so it is alive.
            unsafe { self.loader.hold_event(event, is_programs) };
        }
        self.pending = ticket.map(|ticket| (queue, Pending { event, ticket }));
        let event = if is_programs { event as u64 } else { 0 };
        self.add(Fact::Enqueued { queue: queue as u64, event, ticket: ticket.unwrap_or(0) });
    }

    #[inline(never)]
    pub fn finish(&mut self) {
        let Self { process, thread, end, .. } = *self;
        // Only once it is sent may another thread collect the times, which must follow the call in the ring.
        match (process.send(&self.message), self.pending) {
            (true, Some((queue, pending))) => process.queues.watch(queue, pending),
            // SAFETY: this gives back our reference.
            (false, Some((_, pending))) => unsafe { self.loader.hold_event(pending.event, false) },
            (_, None) => {}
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
            process.header.cost_ns.fetch_add((recorded - end) * self.weight + (done - recorded), Relaxed);
        }
    }
}
