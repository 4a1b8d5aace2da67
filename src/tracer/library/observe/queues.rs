//! The program's queues, and the commands in them whose device times are still to be fetched.
//!
//! Times are fetched on the program's own threads: after it has waited, and otherwise every few milliseconds.
//! Nothing here waits or flushes.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::observe::call::Call;
use crate::observe::message::{Fact, Message};
use crate::observe::process::Process;
use crate::sys::cl;
use crate::sys::handles::{Device, Event, Queue};
use crate::sys::loader::Loader;
use crate::sys::{Map, lock, now};

/// Commands beyond this many unfinished ones in a queue get no times.
const MOST_PENDING: usize = 1 << 17;
const POLL_INTERVAL_NS: u64 = 20_000_000;
/// In an out-of-order queue, a search for finished commands gives up after this many unfinished ones.
const MOST_SKIPPED: usize = 64;
const MESSAGE_BYTES: usize = 16 << 10;

#[derive(Clone, Copy)]
pub struct Pending {
    /// We hold a reference to it.
    pub event: Event,
    pub ticket: u64,
}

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

    /// A number for a new command in `queue`, if its times are to be fetched.
    #[inline]
    pub unsafe fn ticket(&mut self, queue: Queue) -> Option<u64> {
        if !self.process.session.device_times && self.thread.known_queue.replace(queue) == queue {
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
        (self.process.session.device_times && pending < MOST_PENDING).then_some(state.tickets)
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

    pub fn any_forced(&self) -> bool {
        lock(&self.state).any_forced
    }

    /// The property list that the program gave, if it did not ask for the profiling that the queue has.
    pub fn forced(&self, queue: Queue) -> Option<Vec<u64>> {
        lock(&self.state).queues.get(&queue)?.forced.clone()
    }

    #[inline]
    pub fn watch(&self, handle: Queue, pending: Pending) {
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

    pub fn collect(&self, process: &Process, collect: Collect, message: &mut Message) {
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
            fetch(process, loader, &mut pending, ended_below, patience, message);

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

/// Sends the times of the commands that have ended, and takes those out of `pending`.
fn fetch(
    process: &Process,
    loader: &Loader,
    pending: &mut VecDeque<Pending>,
    ended_below: u64,
    patience: usize,
    message: &mut Message,
) {
    let (mut unfinished, mut ended_by) = (Vec::new(), now());
    message.restart(true);
    while unfinished.len() < patience
        && let Some(command @ Pending { event, ticket }) = pending.pop_front()
    {
        // SAFETY: we hold a reference to the event.
        let (state, times) = unsafe { (loader.ask(event), loader.ask_times(event)) };
        let status = || state.number::<i32>(cl::EVENT_COMMAND_EXECUTION_STATUS).unwrap_or(-1);
        if ticket >= ended_below {
            if status() > cl::COMPLETE {
                unfinished.push(command);
                continue;
            }
            ended_by = now();
        }
        let stamp = |name| times.number::<u64>(name);
        let stamps = || {
            Some([
                stamp(cl::PROFILING_COMMAND_QUEUED)?,
                stamp(cl::PROFILING_COMMAND_SUBMIT)?,
                stamp(cl::PROFILING_COMMAND_START)?,
                stamp(cl::PROFILING_COMMAND_END)?,
            ])
        };
        message.add(match stamps() {
            Some([queued, submit, start, end]) => {
                process.host_memory.settle(|map| map.ticket == Some(ticket));
                Fact::Times { ticket, ended_by, queued, submit, start, end }
            }
            None => Fact::NoTimes { ticket, failed: status() < cl::COMPLETE },
        });
        // SAFETY: this gives back our reference.
        unsafe { loader.release(event) };
        if message.bytes.len() > MESSAGE_BYTES {
            process.send(message);
            message.bytes.clear();
        }
    }
    if !message.bytes.is_empty() {
        process.send(message);
    }
    unfinished.into_iter().rev().for_each(|command| pending.push_front(command));
}
