//! Asks a driver for commands' device times.

use std::collections::VecDeque;

use super::callbacks;
use super::message::{Fact, Message, Priority};
use super::process::Process;
use super::thread::INSIDE;
use crate::sys::handles::Event;
use crate::sys::loader::Loader;
use crate::sys::{Address, cl, now};

const MESSAGE_BYTES: usize = 16 << 10;

/// A command whose times are to be fetched.
#[derive(Clone, Copy)]
pub struct Pending {
    /// We hold a reference to it.
    pub event: Event,
    pub ticket: u64,
}

/// None if the driver will not say.
///
/// # Safety
/// The event must be alive.
#[inline]
unsafe fn times_of(
    process: &Process,
    loader: &Loader,
    command: Pending,
    ended_by: u64,
) -> Option<Fact<'static>> {
    // SAFETY: the caller's promise.
    let (times, ticket) = (unsafe { loader.ask_times(command.event) }, command.ticket);
    let fact = Fact::Times {
        ticket,
        ended_by,
        queued: times.number(cl::PROFILING_COMMAND_QUEUED)?,
        submit: times.number(cl::PROFILING_COMMAND_SUBMIT)?,
        start: times.number(cl::PROFILING_COMMAND_START)?,
        end: times.number(cl::PROFILING_COMMAND_END)?,
    };
    process.host_memory.settle(|map| map.ticket == Some(ticket));
    Some(fact)
}

/// Sends the times of the commands that have ended, and takes those out of `pending`. Those with tickets below
/// `ended_below` are known to have. The search gives up at the `patience`th that has not.
pub fn fetch(
    process: &Process,
    loader: &Loader,
    pending: &mut VecDeque<Pending>,
    ended_below: u64,
    patience: usize,
    message: &mut Message,
) {
    let (mut unfinished, mut ended_by) = (Vec::new(), now());
    message.restart(Priority::Vital);
    while unfinished.len() < patience
        && let Some(command @ Pending { event, ticket }) = pending.pop_front()
    {
        // SAFETY: we hold a reference to the event.
        let state = unsafe { loader.ask(event) };
        let status = || state.number::<i32>(cl::EVENT_COMMAND_EXECUTION_STATUS).unwrap_or(-1);
        if ticket >= ended_below {
            if callbacks::is_early_one_running() || status() > cl::COMPLETE {
                unfinished.push(command);
                continue;
            }
            ended_by = now();
        }
        // SAFETY: we hold a reference to the event, which this then gives back.
        unsafe {
            match times_of(process, loader, command, ended_by) {
                Some(times) => message.add(times),
                None => message.add(Fact::NoTimes { ticket, failed: status() < cl::COMPLETE }),
            }
            loader.release(event);
        }
        if message.bytes.len() > MESSAGE_BYTES {
            process.send(message);
            message.restart(Priority::Vital);
        }
    }
    if !message.bytes.is_empty() {
        process.send(message);
    }
    for command in unfinished.into_iter().rev() {
        pending.push_front(command);
    }
}

/// Gives our reference to an event back at once, and has the driver call us when its command has ended.
///
/// That costs some drivers more than being asked later. It is for when there may be no later call of the
/// program's in which to ask, or when the program would notice that we keep the event's context alive.
pub fn hand_over(process: &'static Process, loader: &'static Loader, command: Pending) {
    type Note = (&'static Process, &'static Loader, u64);
    unsafe extern "C" fn ended(event: Event, status: i32, note: Address) {
        // SAFETY: it is the box from below, and this is called once.
        let (process, loader, ticket) = *unsafe { Box::from_raw(note as *mut Note) };
        let (was_inside, failed) = (INSIDE.replace(true), status < cl::COMPLETE);
        let times = if failed {
            None
        } else {
            // SAFETY: a driver keeps an event alive for its callbacks. To ask a completed one for its times
            // there is what such callbacks are mostly for.
            unsafe { times_of(process, loader, Pending { event, ticket }, now()) }
        };
        INSIDE.set(was_inside);
        process.send(&Message::of(times.unwrap_or(Fact::NoTimes { ticket, failed })));
    }
    let note = Box::into_raw(Box::<Note>::new((process, loader, command.ticket)));
    // SAFETY: we hold a reference to the event. If the driver refuses the callback, the box is still ours.
    unsafe {
        if !loader.call_when_ended(command.event, ended, note as Address) {
            drop(Box::from_raw(note));
        }
        loader.release(command.event);
    }
}
