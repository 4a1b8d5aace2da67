//! Hands pictures to the launcher, at once or when their commands have ended.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Pictures;
use crate::observe::host_memory::{Region, overlap};
use crate::observe::message::{Fact, Message};
use crate::observe::process::Process;
use crate::picture_request::{MOST_BYTES, picture_file};
use crate::sys::handles::Event;
use crate::sys::loader::Loader;
use crate::sys::{cl, lock, now, shared_file};

pub const TOO_LARGE: &str = "it holds over 256 MiB";

/// A picture that a command has yet to bring.
pub struct Pending {
    loader: &'static Loader,
    /// We hold a reference to it.
    event: Event,
    number: u32,
    region: Region,
    /// Holds the region, if the command is our own.
    _room: Vec<u8>,
}

impl Pending {
    /// # Safety
    /// It takes over a reference to the event.
    pub unsafe fn new(
        loader: &'static Loader,
        event: Event,
        number: u32,
        region: Region,
        room: Vec<u8>,
    ) -> Self {
        Self { loader, event, number, region, _room: room }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        // SAFETY: this gives back our reference.
        unsafe { self.loader.release(self.event) };
    }
}

pub fn refuse(process: &Process, number: u32, why: &str) {
    let now = now();
    process.send(&Message::of(Fact::Pictured { number, start: now, end: now, refusal: why.as_bytes() }));
}

/// # Safety
/// The bytes must be the host's to read just now.
pub unsafe fn save(process: &Process, number: u32, region: Region) {
    if region.bytes() as u64 > MOST_BYTES {
        return refuse(process, number, TOO_LARGE);
    }
    if !shared_file::is_allowed(region.bytes()) {
        return refuse(process, number, "the program may not write so large a file (ulimit -f)");
    }
    let (start, path) = (now(), process.session.folder.join(picture_file(std::process::id(), number)));
    // SAFETY: the caller's promise.
    let mut rows = unsafe { region.each_row() };
    let written = File::create_new(path).and_then(|mut file| rows.try_for_each(|row| file.write_all(row)));
    let refusal =
        written.err().map(|error| format!("its copy could not be written: {error}")).unwrap_or_default();
    process.send(&Message::of(Fact::Pictured { number, start, end: now(), refusal: refusal.as_bytes() }));
}

impl Pictures {
    pub(super) fn expect(&self, picture: Pending) {
        let mut pending = lock(&self.pending);
        pending.push(Arc::new(picture));
        self.any_pending.store(true, Relaxed);
    }

    /// The caller drops them, so that the driver hears of it only when the lock is free.
    fn take_pending(&self, is_taken: impl Fn(&Arc<Pending>) -> bool) -> Vec<Arc<Pending>> {
        let mut pending = lock(&self.pending);
        let taken = pending.extract_if(.., |picture| is_taken(picture)).collect();
        self.any_pending.store(!pending.is_empty(), Relaxed);
        taken
    }

    /// These bytes are about to be unmapped.
    pub fn forget(&self, process: &Process, region: Region) {
        if self.any_pending.load(Relaxed) {
            for picture in self.take_pending(|picture| overlap(&picture.region.extent(), &region.extent())) {
                refuse(process, picture.number, "the program unmaps it without having waited for it");
            }
        }
    }

    #[inline]
    pub fn send_what_has_arrived(&self, process: &Process) {
        if !self.any_pending.load(Relaxed) {
            return;
        }
        let pending = lock(&self.pending).clone();
        for picture in &pending {
            // SAFETY: we hold a reference to the event.
            let event = unsafe { picture.loader.ask(picture.event) };
            let status = event.number::<i32>(cl::EVENT_COMMAND_EXECUTION_STATUS);
            let has_ended = status.is_some_and(|status| status <= cl::COMPLETE);
            if !has_ended || self.take_pending(|other| Arc::ptr_eq(other, picture)).is_empty() {
                continue;
            }
            match status {
                // SAFETY: the command has completed, and this thread has not told the program so.
                Some(cl::COMPLETE) => unsafe { save(process, picture.number, picture.region) },
                _ => refuse(process, picture.number, "its command failed"),
            }
        }
    }
}
