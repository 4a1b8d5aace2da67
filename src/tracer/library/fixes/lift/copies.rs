//! The commands that copy a launch's memory into files.

use std::path::Path;
use std::ptr::{null, null_mut};

use super::description::{Place, Store};
use crate::lift_files as files;
use crate::sys::handles::{Event, Memory, Queue};
use crate::sys::loader::Loader;
use crate::sys::{Address, cl, shared_file};

const NO_ROOM: &str = "there is no room for its memory on the disk";

/// Commands of which each waits for the one before, so that they keep their order in any queue.
pub struct Chain<'a> {
    loader: &'a Loader,
    queue: Queue,
    /// What the first waits for.
    first_waits_for: &'a [Event],
    /// We hold a reference to it.
    last: Option<Event>,
}

impl<'a> Chain<'a> {
    /// # Safety
    /// The queue, and the memory that it is asked to copy, must be alive for as long as it is used.
    pub unsafe fn new(loader: &'a Loader, queue: Queue, first_waits_for: &'a [Event]) -> Self {
        Self { loader, queue, first_waits_for, last: None }
    }

    /// `enqueue` gets a wait list and a place for its event.
    pub fn add(&mut self, enqueue: impl FnOnce(u32, *const Event, *mut Event) -> i32) -> i32 {
        let list = if self.last.is_some() { self.last.as_slice() } else { self.first_waits_for };
        let mut event = Event::NULL;
        let status =
            enqueue(list.len() as u32, if list.is_empty() { null() } else { list.as_ptr() }, &mut event);
        if status == 0
            && let Some(earlier) = self.last.replace(event)
        {
            // SAFETY: the reference was ours.
            unsafe { self.loader.release(earlier) };
        }
        status
    }

    /// Returns the last event, with our reference to it, if that is wanted.
    pub fn finish(mut self, wants_event: bool) -> Option<Event> {
        // SAFETY: the promise of `new`, and the reference is ours.
        unsafe {
            self.loader.flush(self.queue);
            if let Some(unwanted) = self.last.take_if(|_| !wants_event) {
                self.loader.release(unwanted);
            }
        }
        self.last
    }

    pub fn copy_all(&mut self, stores: &[Store], folder: &Path, is_after: bool) -> Result<(), String> {
        for (number, store) in stores.iter().enumerate() {
            let path = folder.join(files::memory(number, is_after));
            let (_, file) = shared_file::create(&path, store.bytes).ok_or(NO_ROOM)?;
            checked(if store.is_hidden {
                self.copy_hidden(store, file)
            } else {
                self.copy(store.place, store.bytes, file)
            })?;
        }
        Ok(())
    }

    /// Has the device write to a file once all the commands so far have ended.
    pub fn mark(&mut self, path: &Path) -> Result<(), String> {
        static ONES: u32 = u32::MAX;
        let (bytes, ones) = (size_of_val(&ONES), &raw const ONES as Address);
        let (_, file) = shared_file::create(path, bytes).ok_or(NO_ROOM)?;
        checked(self.with_buffer(bytes, ones, |chain, buffer| chain.copy(Place::Buffer(buffer), bytes, file)))
    }

    /// `to` is a mapped file with room for `bytes`.
    fn copy(&mut self, from: Place, bytes: usize, to: Address) -> i32 {
        let (loader, queue) = (self.loader, self.queue);
        // SAFETY: the promise of `new`, and files stay mapped for good.
        self.add(|count, list, event| unsafe {
            match from {
                Place::Buffer(buffer) => {
                    loader.enqueue_read_buffer(queue, buffer, 0, 0, bytes, to, count, list, event)
                }
                Place::Image(image, region) => {
                    loader.enqueue_read_image(queue, image, 0, &[0; 3], &region, 0, 0, to, count, list, event)
                }
                Place::Shared(address) => {
                    loader.enqueue_svm_memcpy(queue, 0, to, address, bytes, count, list, event)
                }
            }
        })
    }

    /// Goes through a buffer of our own.
    fn copy_hidden(&mut self, &Store { place, bytes, .. }: &Store, to: Address) -> i32 {
        let (loader, queue) = (self.loader, self.queue);
        self.with_buffer(bytes, 0, |chain, own| {
            // SAFETY: the promise of `new`, and our buffer is as large as what is copied.
            let status = chain.add(|count, list, event| unsafe {
                match place {
                    Place::Buffer(buffer) => {
                        loader.enqueue_copy_buffer(queue, buffer, own, 0, 0, bytes, count, list, event)
                    }
                    Place::Image(image, region) => loader.enqueue_copy_image_to_buffer(
                        queue, image, own, &[0; 3], &region, 0, count, list, event,
                    ),
                    Place::Shared(_) => cl::INVALID_OPERATION,
                }
            });
            if status == 0 { chain.copy(Place::Buffer(own), bytes, to) } else { status }
        })
    }

    /// `content` is 0, or the address of that many bytes. The driver keeps the buffer for the commands that use it.
    fn with_buffer(
        &mut self,
        bytes: usize,
        content: Address,
        work: impl FnOnce(&mut Self, Memory) -> i32,
    ) -> i32 {
        let flags = if content == 0 { 0 } else { cl::MEM_COPY_HOST_PTR };
        // SAFETY: the promise of `new`, and a queue keeps its context alive.
        let buffer = unsafe {
            let context = self.loader.ask(self.queue).number(cl::QUEUE_CONTEXT).unwrap_or_default();
            self.loader.create_buffer(context, flags, bytes, content, null_mut())
        };
        if buffer == Memory::NULL {
            return cl::MEM_OBJECT_ALLOCATION_FAILURE;
        }
        let status = work(self, buffer);
        // SAFETY: the reference is ours.
        unsafe { self.loader.release_mem_object(buffer) };
        status
    }
}

fn checked(status: i32) -> Result<(), String> {
    if status == 0 { Ok(()) } else { Err(format!("the driver would not copy its memory (status {status})")) }
}
