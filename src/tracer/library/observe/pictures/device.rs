//! What a kernel has written. This takes a read of our own, which follows the launch in its queue.

use std::ptr::null;

use super::Found;
use super::arrivals::{Pending, TOO_LARGE, refuse};
use crate::observe::call::Call;
use crate::observe::host_memory::Region;
use crate::picture_request::MOST_BYTES;
use crate::sys::driver::Triple;
use crate::sys::handles::{Event, Kernel, Memory};
use crate::sys::{Address, cl};

/// All of a memory object.
struct Extent {
    bytes: usize,
    /// For an image: its size in pixels, and the bytes in a row.
    image: Option<(Triple, usize)>,
}

impl Call {
    /// # Safety
    /// The driver must have just accepted the launch.
    #[inline]
    pub unsafe fn offer_launch(&mut self, kernel: Kernel) {
        if self.wants_pictures()
            && let Some(step) = self.layer.as_ref().and_then(|layer| layer.hash_of_name(kernel))
            && let Some(found) = self.take_step(step)
        {
            // SAFETY: the caller's promise.
            unsafe { self.copy_argument(kernel, found) };
        }
    }

    #[cold]
    unsafe fn copy_argument(&mut self, kernel: Kernel, found: Found) {
        // SAFETY: the driver has just accepted the launch, so its queue and its arguments are alive.
        let (number, queued) = unsafe {
            match self.argument_to_copy(kernel, found.memory) {
                Ok(memory) => {
                    let extent = self.extent_of(memory);
                    let number = self.pick(found, memory.0, extent.image.map_or(0, |(_, row)| row));
                    (number, self.queue_read(number, memory, extent))
                }
                Err(why) => (self.pick(found, 0, 0), Err(why)),
            }
        };
        if let Err(why) = queued {
            refuse(self.process, number, why);
        }
    }

    /// The argument, unless reading it could harm the program or show something else.
    fn argument_to_copy(&self, kernel: Kernel, n: usize) -> Result<Memory, &'static str> {
        let layer = self.layer.as_ref().ok_or("the program's objects are not tracked")?;
        let (memory, is_programs_own) = layer.memory_argument(kernel, n)?;
        if !self.process.queues.is_in_order(self.command.queue) {
            Err("its queue is out of order, so a later command could overwrite it first")
        } else if is_programs_own && self.command.event != Event::NULL {
            Err("it lies in the program's own memory, which may be freed as soon as the launch has ended")
        } else if !self.process.queues.may_hold_events() {
            Err("the program watches for the end of its context, which a copy would put off")
        } else {
            Ok(memory)
        }
    }

    unsafe fn extent_of(&self, memory: Memory) -> Extent {
        // SAFETY: our caller's promise. It is asked as an image only if it is one.
        let (object, image) = unsafe { (self.loader.ask(memory), self.loader.ask_image(memory)) };
        let size = |name| image.number::<usize>(name).unwrap_or(0).max(1);
        let [height, depth] = match object.number::<u32>(cl::MEM_TYPE) {
            Some(cl::MEM_OBJECT_BUFFER | cl::MEM_OBJECT_PIPE) | None => {
                return Extent { bytes: object.number(cl::MEM_SIZE).unwrap_or(0), image: None };
            }
            Some(cl::MEM_OBJECT_IMAGE2D) => [size(cl::IMAGE_HEIGHT), 1],
            Some(cl::MEM_OBJECT_IMAGE3D) => [size(cl::IMAGE_HEIGHT), size(cl::IMAGE_DEPTH)],
            Some(cl::MEM_OBJECT_IMAGE2D_ARRAY) => [size(cl::IMAGE_HEIGHT), size(cl::IMAGE_ARRAY_SIZE)],
            Some(cl::MEM_OBJECT_IMAGE1D_ARRAY) => [size(cl::IMAGE_ARRAY_SIZE), 1],
            Some(_) => [1, 1],
        };
        let width = size(cl::IMAGE_WIDTH);
        let row = width * size(cl::IMAGE_ELEMENT_SIZE);
        Extent { bytes: row.saturating_mul(height * depth), image: Some(([width, height, depth], row)) }
    }

    unsafe fn queue_read(&self, number: u32, memory: Memory, extent: Extent) -> Result<(), &'static str> {
        let (loader, queue, bytes) = (self.loader, self.command.queue, extent.bytes);
        if bytes as u64 > MOST_BYTES {
            return Err(TOO_LARGE);
        }
        let (mut room, mut event) = (Vec::<u8>::new(), Event::NULL);
        room.try_reserve_exact(bytes).map_err(|_| "there is no memory for a copy")?;
        let to = room.as_mut_ptr() as Address;
        // SAFETY: our caller's promise. The room is kept until the read has ended, and the event is ours.
        unsafe {
            let status = match extent.image {
                Some((size, _)) => loader.enqueue_read_image(
                    queue,
                    memory,
                    0,
                    &[0; 3],
                    &size,
                    0,
                    0,
                    to,
                    0,
                    null(),
                    &mut event,
                ),
                None => loader.enqueue_read_buffer(queue, memory, 0, 0, bytes, to, 0, null(), &mut event),
            };
            if status != 0 {
                return Err("the driver would not read it. It may be closed to the host");
            }
            self.process.pictures.expect(Pending::new(
                loader,
                event,
                number,
                Region::linear(to, bytes),
                room,
            ));
        }
        Ok(())
    }
}
