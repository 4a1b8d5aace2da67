//! The output check: a hash of every byte that reaches the host, taken before the program can see it.
//!
//! A program learns that a read has ended from a wait, a query or a callback. Each of those passes through us, and
//! we then hash whatever has completed. Until then the program must leave those bytes alone.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::call::Call;
use super::host_memory::{Region, overlap};
use super::message::{Fact, Message};
use super::process::Process;
use crate::layout::KEPT_BYTES_VARIABLE;
use crate::sys::handles::Event;
use crate::sys::loader::Loader;
use crate::sys::{cl, full_hash, lock};

/// Bytes are kept so that floats can be compared within rounding. Later ones are only hashed.
const MOST_KEPT_BYTES: u64 = 256 << 20;

pub struct Output {
    reads: AtomicU64,
    /// Bytes are hashed under this lock, so that no other thread can return to the program meanwhile.
    state: Mutex<State>,
}

struct State {
    pending: Vec<Arc<Pending>>,
    file: Option<File>,
    kept_bytes: u64,
}

struct Pending {
    loader: &'static Loader,
    /// We hold a reference to it.
    event: Event,
    number: u64,
    region: Region,
}

impl Drop for Pending {
    fn drop(&mut self) {
        // SAFETY: this gives back our reference.
        unsafe { self.loader.release(self.event) };
    }
}

impl State {
    /// # Safety
    /// The bytes must be the host's to read just now.
    unsafe fn arrived(&mut self, number: u64, region: Region) -> Fact<'static> {
        // SAFETY: the caller's promise.
        let rows: Vec<_> = unsafe { region.each_row() }.collect();
        // The hash must not depend on the gaps that a driver leaves between rows.
        let joined = (rows.len() > 1).then(|| rows.concat());
        let bytes = joined.as_deref().or(rows.first().copied()).unwrap_or_default();
        let (start, end) = (self.kept_bytes, self.kept_bytes + bytes.len() as u64);
        self.file.take_if(|file| end > MOST_KEPT_BYTES || file.write_all(bytes).is_err());
        self.kept_bytes = end;
        Fact::Arrived {
            number,
            hash: full_hash(bytes, 0),
            kept_at: if self.file.is_some() { start } else { u64::MAX },
        }
    }
}

impl Output {
    pub fn new() -> Self {
        let folder = std::env::var_os(KEPT_BYTES_VARIABLE).map(std::path::PathBuf::from);
        let file =
            folder.and_then(|folder| File::create_new(folder.join(std::process::id().to_string())).ok());
        Self {
            reads: AtomicU64::new(0),
            state: Mutex::new(State { pending: Vec::new(), file, kept_bytes: 0 }),
        }
    }

    /// The program will never see what is on its way to these bytes.
    pub fn forget(&self, region: Region) {
        let is_there = |read: &mut Arc<Pending>| overlap(&read.region.extent(), &region.extent());
        let forgotten: Vec<_> = lock(&self.state).pending.extract_if(.., is_there).collect();
        // The driver hears of it only now that the lock is free.
        drop(forgotten);
    }

    pub fn hash_what_has_arrived(&self, process: &Process) {
        let pending = lock(&self.state).pending.clone();
        for read in &pending {
            // SAFETY: we hold a reference to the event.
            let status = unsafe { read.loader.ask(read.event) }.number(cl::EVENT_COMMAND_EXECUTION_STATUS);
            if status.is_some_and(|status: i32| status > cl::COMPLETE) {
                continue;
            }
            let mut state = lock(&self.state);
            if let Some(position) = state.pending.iter().position(|other| Arc::ptr_eq(other, read)) {
                state.pending.remove(position);
                if status == Some(cl::COMPLETE) {
                    // SAFETY: the command has completed, and the program has not heard of that.
                    process.send(&Message::of(unsafe { state.arrived(read.number, read.region) }));
                }
            }
        }
    }
}

impl Call {
    /// The call's command, which the driver has just accepted, brings these bytes to the host.
    pub fn brings(&mut self, region: Region, blocking: u32) {
        let Some(output) = &self.process.output else { return };
        let number = output.reads.fetch_add(1, Relaxed);
        self.define(Fact::Read { number });
        // Rows of different reads can lie between each other, and those do not replace each other.
        if region.extent().len() == region.bytes() {
            output.forget(region);
        }
        if blocking != 0 {
            // SAFETY: the command has completed, and the program has yet to return from its call.
            let fact = unsafe { lock(&output.state).arrived(number, region) };
            self.add(fact);
        } else if let Some(event) = self.held_event() {
            // SAFETY: we hold a reference to it.
            unsafe { self.loader.retain(event) };
            lock(&output.state).pending.push(Arc::new(Pending {
                loader: self.loader,
                event,
                number,
                region,
            }));
        }
    }
}
