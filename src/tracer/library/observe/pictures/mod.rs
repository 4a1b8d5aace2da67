//! Pictures for the window: what the program uploads and reads back, and what a kernel has written.
//!
//! Nothing is copied unless it is asked for. Uploads and reads are taken from the host's memory, so the device does
//! nothing for them. They go to a file by `write`, which fails on a bad address where a copy would crash.

mod arrivals;
mod device;

use std::collections::VecDeque;
use std::fs;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};

use super::call::Call;
use super::host_memory::Region;
use super::message::Fact;
use crate::picture_request::{FILE, LEAST_BYTES, Pick, READ, Request, UPLOAD};
use crate::sys::handles::{Event, Memory};
use crate::sys::{Address, cl, full_hash, lock};
use arrivals::{Pending, refuse, save};

#[derive(Default)]
pub struct Pictures {
    /// The launcher's count of requests, when we last read one.
    requests: AtomicU32,
    /// Save every step, and every wait, from taking a lock.
    is_searching: AtomicBool,
    any_pending: AtomicBool,
    search: Mutex<Search>,
    pending: Mutex<Vec<Arc<Pending>>>,
}

/// Steps are held as the hashes of their names.
#[derive(Default)]
struct Search {
    in_turn: bool,
    /// The picks that have yet to be found, each with its steps.
    picks: Vec<(Found, Vec<u64>)>,
    /// The latest first, and as many as the longest pick has.
    latest_steps: VecDeque<u64>,
}

#[derive(Clone, Copy)]
struct Found {
    request: u32,
    pick: u32,
    memory: usize,
}

fn hash(step: &str) -> u64 {
    full_hash(step.as_bytes(), 0)
}

impl Search {
    fn new(request: Request) -> Self {
        let mut search = Self { in_turn: request.in_turn, ..Self::default() };
        for (pick, Pick { steps, memory }) in (0..).zip(request.picks) {
            let steps = steps.iter().map(|step| hash(step)).collect();
            search.picks.push((Found { request: request.id, pick, memory }, steps));
        }
        search
    }

    fn is_done(&self) -> bool {
        self.picks.is_empty()
    }

    fn take_step(&mut self, step: u64) -> Option<Found> {
        self.latest_steps.push_front(step);
        self.latest_steps.truncate(self.picks.iter().map(|(_, steps)| steps.len()).max()?);
        let mut sought = self.picks.iter().take(if self.in_turn { 1 } else { usize::MAX });
        let position = sought
            .position(|(_, steps)| steps.iter().rev().eq(self.latest_steps.iter().take(steps.len())))?;
        Some(self.picks.remove(position).0)
    }
}

impl Call {
    #[inline]
    pub fn wants_pictures(&self) -> bool {
        let pictures = &self.process.pictures;
        let requests = self.process.session.header.picture_requests.load(Acquire);
        if pictures.requests.load(Relaxed) != requests
            && pictures.requests.swap(requests, Relaxed) != requests
        {
            self.read_request();
        }
        pictures.is_searching.load(Relaxed)
    }

    #[cold]
    fn read_request(&self) {
        let text = fs::read_to_string(self.process.session.folder.join(FILE)).unwrap_or_default();
        let pictures = &self.process.pictures;
        let mut search = lock(&pictures.search);
        *search = Search::new(Request::parse(&text).unwrap_or_default());
        pictures.is_searching.store(!search.is_done(), Relaxed);
    }

    fn take_step(&self, step: u64) -> Option<Found> {
        let pictures = &self.process.pictures;
        let mut search = lock(&pictures.search);
        let found = search.take_step(step);
        pictures.is_searching.store(!search.is_done(), Relaxed);
        found
    }

    fn take_transfer(&self, step: &str, host: Region) -> Option<Found> {
        if !self.wants_pictures() || host.address == 0 || (host.bytes() as u64) < LEAST_BYTES {
            return None;
        }
        self.take_step(hash(step))
    }

    /// Notes in the call's message that it answers a pick, and returns the picture's number.
    ///
    /// # Safety
    /// Unless `row_bytes` is 0, `memory` must be a living memory object.
    unsafe fn pick(&mut self, Found { request, pick, .. }: Found, memory: Address, row_bytes: usize) -> u32 {
        let mut format = None;
        if row_bytes != 0 {
            // SAFETY: the caller's promise. It is asked as an image only if it is one.
            let (object, image) =
                unsafe { (self.loader.ask(Memory(memory)), self.loader.ask_image(Memory(memory))) };
            if object.number::<u32>(cl::MEM_TYPE).is_some_and(|kind| kind != cl::MEM_OBJECT_BUFFER) {
                format = image.number::<[u32; 2]>(cl::IMAGE_FORMAT);
            }
        }
        let (number, [order, channel]) = (self.process.number(), format.unwrap_or_default());
        let (memory, row_bytes) = (memory as u64, row_bytes as u64);
        self.picked = Some(Fact::Picked { number, request, pick, memory, row_bytes, order, channel });
        number
    }

    /// `is_mapped` says that the region is that of a map.
    ///
    /// # Safety
    /// A driver must have accepted the memory and the region, and the program must not be free to let go of them.
    #[inline]
    pub unsafe fn offer_upload(&mut self, memory: Address, host: Region, is_mapped: bool) {
        let Some(found) = self.take_transfer(UPLOAD, host) else { return };
        // SAFETY: the caller's promise, and bytes that have a content are the host's to read.
        unsafe {
            let number = self.pick(found, memory, host.row_bytes);
            match self.process.host_memory.content(host, is_mapped, false) {
                Some(_) => save(self.process, number, host),
                None => refuse(self.process, number, "its bytes had not reached the host when it was queued"),
            }
        }
    }

    /// # Safety
    /// The driver must have just accepted the call's command, which brings these bytes to the host.
    #[inline]
    pub unsafe fn offer_read(&mut self, memory: Address, host: Region, blocking: u32) {
        let Some(found) = self.take_transfer(READ, host) else { return };
        let programs_event = Some(self.command.event).filter(|&event| event != Event::NULL);
        let event = self.held_event().or(programs_event).filter(|_| self.process.queues.may_hold_events());
        // SAFETY: the caller's promise. A blocking command has completed, and an event has just been made.
        unsafe {
            let number = self.pick(found, memory, host.row_bytes);
            match event {
                _ if blocking != 0 => save(self.process, number, host),
                Some(event) => {
                    self.loader.retain(event);
                    self.process.pictures.expect(Pending::new(self.loader, event, number, host, Vec::new()));
                }
                None => {
                    refuse(self.process, number, "the read does not block, and has no event to tell its end")
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picks_are_found_in_turn_by_the_steps_before_them() {
        let pick = |steps: &str| Pick { steps: steps.split(' ').map(String::from).collect(), memory: 0 };
        let request = Request { id: 7, in_turn: true, picks: vec![pick("> <"), pick("< blur blur")] };
        let mut search = Search::new(Request::parse(&request.text()).unwrap());
        let steps = "< blur blur blur > < blur blur blur > <".split(' ');
        let found = steps.enumerate().filter_map(|(n, step)| Some((n, search.take_step(hash(step))?.pick)));
        assert_eq!(found.collect::<Vec<_>>(), [(5, 0), (7, 1)]);
        assert!(search.is_done());
    }
}
