//! `waits`: a `clFinish`, or a wait for kernels' events, becomes a `clFlush`.
//!
//! That is safe while the host cannot tell: an in-order queue keeps later commands behind the earlier ones, and a
//! blocking read still waits for all. The wait is then owed, and is paid before anything by which the program
//! could notice that its commands have not ended.

use std::cell::Cell;
use std::sync::OnceLock;

use super::{Fixes, Layer, State};
use crate::fix::{FixKind, Refusal};
use crate::sys::handles::{Context, Event, Queue};
use crate::sys::loader::Loader;
use crate::sys::{self, Address, Map, cl};

/// A loop that only launches and waits must not run ahead of its device without end.
const MOST_UNFINISHED: u64 = 256;
/// A flush after each small launch costs much of what the wait did. One in this time keeps a device fed.
const FLUSH_INTERVAL_NS: u64 = 200_000;
const MOST_EVENTS: usize = 1 << 16;

#[derive(Default)]
pub struct Waits {
    /// A reason that holds for the rest of the run.
    pub objection: Option<Refusal>,
    /// The program believes that this queue's commands up to this number have ended.
    owed: Option<(Queue, u64, &'static Loader)>,
    /// The queue and number of the command of each event that the program holds, and whether it is a launch.
    events: Map<Event, (Queue, u64, bool)>,
    unset_user_events: u32,
    has_queued: bool,
}

thread_local! {
    static HAS_QUEUED: Cell<bool> = const { Cell::new(false) };
    static LAST_FLUSH: Cell<u64> = const { Cell::new(0) };
}

impl Waits {
    pub fn note_command(&mut self, queue: Queue, number: u64, event: Event, is_launch: bool) {
        if !HAS_QUEUED.replace(true) && std::mem::replace(&mut self.has_queued, true) {
            self.objection.get_or_insert(Refusal::SecondThread);
        }
        if event != Event::NULL && self.events.len() < MOST_EVENTS {
            self.events.insert(event, (queue, number, is_launch));
        }
    }

    pub fn note_ended(&mut self, queue: Queue, ended: u64) {
        self.owed.take_if(|&mut (owed, number, _)| owed == queue && number <= ended);
    }

    pub fn forget(&mut self, queue: Queue) {
        self.events.retain(|_, command| command.0 != queue);
        self.note_ended(queue, u64::MAX);
    }
}

impl State {
    fn objection_to_skipping(&self, queue: Queue) -> Option<Refusal> {
        let Some(entry) = self.objects.queues.get(&queue) else { return Some(Refusal::Properties) };
        let mut others = self.objects.queues.iter().filter(|(other, _)| **other != queue);
        if self.has_unknown_function {
            Some(Refusal::Extension)
        } else if !entry.is_in_order {
            Some(Refusal::OutOfOrder)
        } else if self.waits.objection.is_some() {
            self.waits.objection
        } else if !HAS_QUEUED.get() {
            Some(Refusal::SecondThread)
        } else if others.any(|(_, other)| other.references > 0 && other.queued > 0) {
            Some(Refusal::SecondQueue)
        } else if self.waits.unset_user_events > 0 {
            Some(Refusal::UserEvent)
        } else if let Some((_, why)) = entry.hazard.filter(|&(number, _)| number > entry.ended) {
            Some(why)
        } else if entry.queued - entry.ended > MOST_UNFINISHED {
            Some(Refusal::Backlog)
        } else {
            None
        }
    }

    /// Whether a wait for a queue's commands up to `number` is left out, and so is owed.
    fn skips(&mut self, queue: Queue, number: u64, objection: Option<Refusal>) -> bool {
        let entry = self.objects.queues.get(&queue).filter(|entry| entry.ended < number);
        let Some(entry) = entry.filter(|_| self.is_on(FixKind::Waits)) else { return false };
        if let Some(why) = objection.or_else(|| self.objection_to_skipping(queue)) {
            self.refused(FixKind::Waits, why);
            return false;
        }
        self.applied(FixKind::Waits);
        self.waits.owed = Some((queue, entry.queued, entry.loader));
        true
    }

    fn queued_in(&self, queue: Queue) -> u64 {
        self.objects.queues.get(&queue).map_or(0, |entry| entry.queued)
    }
}

impl Layer {
    pub fn pay_owed_wait(&self) {
        if !self.is_in_callback
            && let Some((queue, number, loader)) = self.with(|state| state.waits.owed)
        {
            // SAFETY: the queue is alive, because a release pays first.
            unsafe { loader.finish(queue) };
            self.with(|state| state.note_ended(queue, number));
        }
    }

    /// A command is about to go to the driver.
    pub fn before_command(&mut self, queue: Queue) {
        let (queued, owed) = self.with(|state| (state.queued_in(queue), state.waits.owed));
        self.queued_before = queued;
        if owed.is_some_and(|(owed, ..)| owed != queue) {
            self.pay_owed_wait();
        }
    }

    pub fn count_user_events(&self, change: i32) {
        self.with(|state| {
            state.waits.unset_user_events = state.waits.unset_user_events.saturating_add_signed(change);
        });
    }

    /// The event's handle may come to stand for another command.
    pub fn forget_event(&self, event: Event) {
        self.with(|state| state.waits.events.remove(&event));
    }

    fn note_complete(&self, events: &[Event]) {
        self.with(|state| {
            for event in events {
                if let Some(&(queue, number, _)) = state.waits.events.get(event)
                    && state.objects.queues.get(&queue).is_some_and(|entry| entry.is_in_order)
                {
                    state.note_ended(queue, number);
                }
            }
        });
    }

    unsafe fn flush_instead(&mut self, queue: Queue) -> i32 {
        /// The process that skipped a wait first. A forked child has its parent's handler, but not its driver.
        static AT_EXIT: OnceLock<(u32, &Fixes, &Loader)> = OnceLock::new();
        extern "C" fn pay() {
            if let Some((_, fixes, loader)) = AT_EXIT.get().filter(|(pid, ..)| *pid == std::process::id()) {
                fixes.layer(loader, false).pay_owed_wait();
            }
        }

        AT_EXIT.get_or_init(|| {
            sys::at_exit(pay);
            (std::process::id(), self.fixes, self.loader)
        });
        self.is_skipped = true;
        let now = sys::now();
        if now - LAST_FLUSH.get() < FLUSH_INTERVAL_NS {
            return 0;
        }
        LAST_FLUSH.set(now);
        // SAFETY: the queue is one that the program holds.
        unsafe { self.loader.flush(queue) }
    }
}

pub unsafe fn finish(layer: &mut Layer, queue: Queue) -> i32 {
    let objection = layer.is_in_callback.then_some(Refusal::Callback);
    let (queued, skips) = layer.with(|state| {
        let queued = state.queued_in(queue);
        (queued, state.skips(queue, queued, objection))
    });
    // SAFETY: the program's argument goes on unchanged.
    let status = unsafe { if skips { layer.flush_instead(queue) } else { layer.loader.finish(queue) } };
    if status == 0 && !skips {
        layer.with(|state| state.note_ended(queue, queued));
    }
    status
}

pub unsafe fn wait_for_events(layer: &mut Layer, count: u32, list: *const Event) -> i32 {
    // SAFETY: a driver cannot judge the list without reading it either.
    let events = unsafe { sys::slice(list, count as usize) };
    let skipped_in = layer.with(|state| {
        let commands = || events.iter().map(|event| state.waits.events.get(event).copied());
        let (queue, last, _) = commands().flatten().max_by_key(|&(_, number, _)| number)?;
        let are_launches = commands().all(|it| it.is_some_and(|it| it.0 == queue && it.2));
        let objection = match (layer.is_in_callback, are_launches) {
            (true, _) => Some(Refusal::Callback),
            (_, false) => Some(Refusal::NotKernels),
            _ => None,
        };
        state.skips(queue, last, objection).then_some(queue)
    });
    if let Some(queue) = skipped_in {
        // SAFETY: the queue has an entry, so the program holds it.
        return unsafe { layer.flush_instead(queue) };
    }
    // SAFETY: the program's arguments go on unchanged.
    let status = unsafe { layer.loader.wait_for_events(count, list) };
    if status == 0 {
        layer.note_complete(events);
    }
    status
}

pub unsafe fn get_event_info(
    layer: &mut Layer,
    event: Event,
    name: u32,
    bytes: usize,
    value: Address,
    bytes_at: *mut usize,
) -> i32 {
    let is_status = name == cl::EVENT_COMMAND_EXECUTION_STATUS;
    if is_status {
        layer.pay_owed_wait();
    }
    // SAFETY: the program's arguments go on unchanged, and the answer is read only if the driver has written it.
    unsafe {
        let status = layer.loader.get_event_info(event, name, bytes, value, bytes_at);
        if status == 0 && is_status && value != 0 && sys::read(value as *const i32) == cl::COMPLETE {
            layer.note_complete(&[event]);
        }
        status
    }
}

pub unsafe fn get_event_times(
    layer: &mut Layer,
    event: Event,
    name: u32,
    bytes: usize,
    value: Address,
    bytes_at: *mut usize,
) -> i32 {
    layer.pay_owed_wait();
    // SAFETY: the program's arguments go on unchanged.
    unsafe { layer.loader.get_event_profiling_info(event, name, bytes, value, bytes_at) }
}

/// No wait may be owed while one is unset: a command could be put behind it, and paying would then never end.
pub unsafe fn create_user_event(layer: &mut Layer, context: Context, status: *mut i32) -> Event {
    layer.count_user_events(1);
    layer.pay_owed_wait();
    // SAFETY: the program's arguments go on unchanged.
    let event = unsafe { layer.loader.create_user_event(context, status) };
    if event == Event::NULL {
        layer.count_user_events(-1);
    }
    event
}
