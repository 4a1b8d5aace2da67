//! The program's queues, and the commands in them whose device times are still to be fetched.
//!
//! Times are fetched on the program's own threads: after it has waited, and otherwise every few milliseconds.
//! Nothing here waits or flushes, and nothing is asked from within a callback.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::observe::call::Call;
use crate::observe::callbacks;
use crate::observe::message::{Fact, Message};
use crate::observe::process::Process;
use crate::observe::times::{self, Pending};
use crate::sys::cl;
use crate::sys::handles::{Device, Queue};
use crate::sys::loader::Loader;
use crate::sys::{Map, lock, now};

/// Commands beyond this many unfinished ones in a queue get no times.
const MOST_PENDING: usize = 1 << 17;
const POLL_INTERVAL_NS: u64 = 20_000_000;
/// In an out-of-order queue, a search for finished commands gives up after this many unfinished ones.
const MOST_SKIPPED: usize = 64;

#[derive(Clone, Copy)]
pub enum Collect {
    IfDue,
    Now,
    /// As `Now`, and the commands of this queue with tickets below this one are known to have ended.
    Finished(Queue, u64),
}

struct Watched {
    loader: &'static Loader,
    out_of_order: bool,
    /// The property list that the program gave, if it was we who switched profiling on.
    forced: Option<Vec<u64>>,
    pending: VecDeque<Pending>,
}

#[derive(Default)]
pub struct Queues {
    state: Mutex<State>,
    /// When to look for finished commands next. 0 if none are pending.
    due: AtomicU64,
    /// The program waits to hear of the end of a context or a program, which our events would put off.
    holds_no_events: AtomicBool,
}

#[derive(Default)]
struct State {
    /// A queue stays until its handle is reused, because its events can outlive it.
    queues: Map<Queue, Watched>,
    /// The queues with pending commands.
    busy: Vec<Queue>,
    tickets: u64,
    any_forced: bool,
}

impl Call {
    pub unsafe fn define_queue(&mut self, handle: Queue, forced: Option<Vec<u64>>) {
        // SAFETY: the driver has just made or accepted the queue.
        let query = unsafe { self.loader.ask(handle) };
        let device = query.number(cl::QUEUE_DEVICE).unwrap_or(Device::NULL);
        let out_of_order = query
            .number::<u64>(cl::QUEUE_PROPERTIES)
            .is_some_and(|bits| bits & cl::QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0);
        // SAFETY: the queue keeps its device alive.
        unsafe { self.define_device(device) };
        self.define(Fact::Queue { handle: handle.bits(), device: device.bits(), out_of_order });
        let mut state = lock(&self.process.queues.state);
        state.any_forced |= forced.is_some();
        let pending = state.queues.remove(&handle).map(|old| old.pending).unwrap_or_default();
        state.queues.insert(handle, Watched { loader: self.loader, out_of_order, forced, pending });
    }

    pub fn stop_holding_events(&mut self) {
        self.process.queues.holds_no_events.store(true, Relaxed);
        self.collect = Collect::Now;
    }

    /// A number for a new command in `queue`, if its times are to be fetched.
    #[inline]
    pub unsafe fn ticket(&mut self, queue: Queue) -> Option<u64> {
        if !self.wants_times() && self.thread.known_queue.replace(queue) == queue {
            return None;
        }
        let mut state = lock(&self.process.queues.state);
        let Some(pending) = state.queues.get(&queue).map(|queue| queue.pending.len()) else {
            drop(state);
            // It was made by an extension's function, or before a fork.
            // SAFETY: the driver has just accepted the queue.
            return unsafe {
                self.define_queue(queue, None);
                self.ticket(queue)
            };
        };
        state.tickets += 1;
        (self.wants_times() && pending < MOST_PENDING).then_some(state.tickets)
    }
}

impl Queues {
    /// All tickets so far are below this.
    pub fn next_ticket(&self) -> u64 {
        lock(&self.state).tickets + 1
    }

    pub fn is_in_order(&self, queue: Queue) -> bool {
        lock(&self.state).queues.get(&queue).is_some_and(|queue| !queue.out_of_order)
    }

    pub fn may_hold_events(&self) -> bool {
        !self.holds_no_events.load(Relaxed)
    }

    pub fn any_forced(&self) -> bool {
        lock(&self.state).any_forced
    }

    /// The property list that the program gave, if it did not ask for the profiling that the queue has.
    pub fn forced(&self, queue: Queue) -> Option<Vec<u64>> {
        lock(&self.state).queues.get(&queue)?.forced.clone()
    }

    #[inline]
    pub fn watch(&self, process: &'static Process, loader: &'static Loader, handle: Queue, pending: Pending) {
        // A program that queues its work from callbacks may make no call outside of them.
        if self.holds_no_events.load(Relaxed) || callbacks::is_in_one() {
            return times::hand_over(process, loader, pending);
        }
        let state = &mut *lock(&self.state);
        let Some(queue) = state.queues.get_mut(&handle) else { return };
        if queue.pending.is_empty() {
            state.busy.push(handle);
            if self.due.load(Relaxed) == 0 {
                self.due.store(now() + POLL_INTERVAL_NS, Relaxed);
            }
        }
        queue.pending.push_back(pending);
    }

    #[inline]
    pub fn wants(&self, collect: Collect, now: u64) -> bool {
        let due = self.due.load(Relaxed);
        due != 0 && (now >= due || !matches!(collect, Collect::IfDue))
    }

    pub fn collect(&self, process: &'static Process, collect: Collect, message: &mut Message) {
        if callbacks::is_in_one() {
            return;
        }
        let busy = {
            let mut state = lock(&self.state);
            self.due.store(0, Relaxed);
            std::mem::take(&mut state.busy)
        };
        for handle in busy {
            // The commands are taken out, so that no lock is held while the driver is asked.
            let take =
                |queue: &mut Watched| (queue.loader, queue.out_of_order, std::mem::take(&mut queue.pending));
            let Some((loader, out_of_order, mut pending)) =
                lock(&self.state).queues.get_mut(&handle).map(take)
            else {
                continue;
            };
            let ended_below = match collect {
                Collect::Finished(queue, ticket) if queue == handle => ticket,
                _ => 0,
            };
            let patience = if out_of_order { MOST_SKIPPED } else { 1 };
            times::fetch(process, loader, &mut pending, ended_below, patience, message);
            if self.holds_no_events.load(Relaxed) {
                for command in pending.drain(..) {
                    times::hand_over(process, loader, command);
                }
            }

            let state = &mut *lock(&self.state);
            let Some(queue) = state.queues.get_mut(&handle) else { continue };
            if queue.pending.is_empty() && !pending.is_empty() {
                state.busy.push(handle);
                self.due.store(now() + POLL_INTERVAL_NS, Relaxed);
            }
            pending.append(&mut queue.pending);
            queue.pending = pending;
        }
    }
}
