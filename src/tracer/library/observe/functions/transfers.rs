//! Commands that move, fill and map memory.

use crate::observe::call::{Call, Command};
use crate::observe::callbacks;
use crate::observe::host_memory::{Content, FullHash, OpenMap, Region, Unready};
use crate::observe::message::{Fact, Priority};
use crate::sys::cl;
use crate::sys::driver::Triple;
use crate::sys::handles::{Event, Memory, Queue};
use crate::sys::{self, Address, read, slice};

functions! { call, result, exported: true;
    48 EnqueueReadBuffer clEnqueueReadBuffer(
        queue: Queue, buffer: Memory, blocking: u32, offset: usize, bytes: usize, host: Address, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.transfer(buffer.0, false, blocking, Region::linear(host, bytes)) };
    49 EnqueueWriteBuffer clEnqueueWriteBuffer(
        queue: Queue, buffer: Memory, blocking: u32, offset: usize, bytes: usize, host: Address, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.transfer(buffer.0, true, blocking, Region::linear(host, bytes)) };
    86 EnqueueReadBufferRect clEnqueueReadBufferRect(
        queue: Queue, buffer: Memory, blocking: u32, origin: *const Triple, host_origin: *const Triple,
        region: *const Triple, row_pitch: usize, slice_pitch: usize, host_row: usize, host_slice: usize,
        host: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then {
            let host = Region::rectangle(host, read(host_origin), read(region), [host_row, host_slice]);
            call.transfer(buffer.0, false, blocking, host);
        };
    87 EnqueueWriteBufferRect clEnqueueWriteBufferRect(
        queue: Queue, buffer: Memory, blocking: u32, origin: *const Triple, host_origin: *const Triple,
        region: *const Triple, row_pitch: usize, slice_pitch: usize, host_row: usize, host_slice: usize,
        host: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then {
            let host = Region::rectangle(host, read(host_origin), read(region), [host_row, host_slice]);
            call.transfer(buffer.0, true, blocking, host);
        };
    51 EnqueueReadImage clEnqueueReadImage(
        queue: Queue, image: Memory, blocking: u32, origin: *const Triple, region: *const Triple,
        host_row: usize, host_slice: usize, host: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then {
            let host = Region::rectangle(host, [0; 3], call.in_bytes(image, region), [host_row, host_slice]);
            call.transfer(image.0, false, blocking, host);
        };
    52 EnqueueWriteImage clEnqueueWriteImage(
        queue: Queue, image: Memory, blocking: u32, origin: *const Triple, region: *const Triple,
        host_row: usize, host_slice: usize, host: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then {
            let host = Region::rectangle(host, [0; 3], call.in_bytes(image, region), [host_row, host_slice]);
            call.transfer(image.0, true, blocking, host);
        };

    50 EnqueueCopyBuffer clEnqueueCopyBuffer(
        queue: Queue, from: Memory, to: Memory, from_offset: usize, to_offset: usize, bytes: usize,
        count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.copy(from.0, to.0, bytes) };
    88 EnqueueCopyBufferRect clEnqueueCopyBufferRect(
        queue: Queue, from: Memory, to: Memory, from_origin: *const Triple, to_origin: *const Triple,
        region: *const Triple, from_row: usize, from_slice: usize, to_row: usize, to_slice: usize, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.copy(from.0, to.0, volume(read(region))) };
    53 EnqueueCopyImage clEnqueueCopyImage(
        queue: Queue, from: Memory, to: Memory, from_origin: *const Triple, to_origin: *const Triple,
        region: *const Triple, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.copy(from.0, to.0, volume(call.in_bytes(from, region))) };
    54 EnqueueCopyImageToBuffer clEnqueueCopyImageToBuffer(
        queue: Queue, from: Memory, to: Memory, origin: *const Triple, region: *const Triple, offset: usize,
        count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.copy(from.0, to.0, volume(call.in_bytes(from, region))) };
    55 EnqueueCopyBufferToImage clEnqueueCopyBufferToImage(
        queue: Queue, from: Memory, to: Memory, offset: usize, origin: *const Triple, region: *const Triple,
        count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.copy(from.0, to.0, volume(call.in_bytes(to, region))) };
    102 EnqueueFillBuffer clEnqueueFillBuffer(
        queue: Queue, buffer: Memory, pattern: Address, pattern_bytes: usize, offset: usize, bytes: usize,
        count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.copy(0, buffer.0, bytes) };
    103 EnqueueFillImage clEnqueueFillImage(
        queue: Queue, image: Memory, colour: Address, origin: *const Triple, region: *const Triple,
        count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.copy(0, image.0, volume(call.in_bytes(image, region))) };
    104 EnqueueMigrateMemObjects clEnqueueMigrateMemObjects(
        queue: Queue, object_count: u32, objects: *const Memory, flags: u64, count: u32, list: *const Event,
        event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.migrate(slice(objects.cast(), object_count as usize), flags) };

    56 EnqueueMapBuffer clEnqueueMapBuffer(
        queue: Queue, buffer: Memory, blocking: u32, flags: u64, offset: usize, bytes: usize, count: u32,
        list: *const Event, event: *mut Event, status: *mut i32
    ) -> Address, status status, command(queue, count, list, event),
        then { call.map(buffer.0, blocking, flags, Region::linear(result, bytes)) };
    57 EnqueueMapImage clEnqueueMapImage(
        queue: Queue, image: Memory, blocking: u32, flags: u64, origin: *const Triple, region: *const Triple,
        row_at: *mut usize, slice_at: *mut usize, count: u32, list: *const Event, event: *mut Event,
        status: *mut i32
    ) -> Address, status status, command(queue, count, list, event),
        then {
            let host = Region::rectangle(result, [0; 3], call.in_bytes(image, region), [read(row_at), read(slice_at)]);
            call.map(image.0, blocking, flags, host);
        };
    58 EnqueueUnmapMemObject clEnqueueUnmapMemObject(
        queue: Queue, memory: Memory, host: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        before { let map = call.before_unmap(memory.0, host); },
        then { call.unmap(memory.0, map) };

    128 EnqueueSVMFree clEnqueueSVMFree(
        queue: Queue, address_count: u32, addresses: *const Address, free: Address, data: Address, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        before { callbacks::wrap_for_freeing(&mut free, &mut data); },
        then {
            let addresses = slice(addresses, address_count as usize);
            call.message.priority = Priority::Vital;
            for &address in addresses {
                call.uses(address, false);
                call.process.host_memory.note_freed(address);
                call.tell(|layer| layer.note_shared(address, None));
            }
        };
    129 EnqueueSVMMemcpy clEnqueueSVMMemcpy(
        queue: Queue, blocking: u32, to: Address, from: Address, bytes: usize, count: u32, list: *const Event,
        event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.copy_shared(from, to, bytes, blocking) };
    130 EnqueueSVMMemFill clEnqueueSVMMemFill(
        queue: Queue, to: Address, pattern: Address, pattern_bytes: usize, bytes: usize, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.copy(0, to, bytes) };
    131 EnqueueSVMMap clEnqueueSVMMap(
        queue: Queue, blocking: u32, flags: u64, address: Address, bytes: usize, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.map(address, blocking, flags, Region::linear(address, bytes)) };
    132 EnqueueSVMUnmap clEnqueueSVMUnmap(
        queue: Queue, address: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        before { let map = call.before_unmap(address, address); },
        then { call.unmap(address, map) };
    139 EnqueueSVMMigrateMem clEnqueueSVMMigrateMem(
        queue: Queue, address_count: u32, addresses: *const Address, sizes: Address, flags: u64, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.migrate(slice(addresses, address_count as usize), flags) };
}

fn volume(region: [usize; 3]) -> usize {
    region.into_iter().fold(1, usize::saturating_mul)
}

impl Call {
    /// An image's region, with its width in bytes.
    unsafe fn in_bytes(&self, image: Memory, region: *const Triple) -> [usize; 3] {
        // SAFETY: the driver has just accepted both.
        let (image, [width, height, depth]) = unsafe { (self.loader.ask_image(image), read(region)) };
        [width * image.number::<usize>(cl::IMAGE_ELEMENT_SIZE).unwrap_or(0), height, depth]
    }

    pub fn moves(&mut self, blocking: u32, host: Region) {
        self.add(Fact::Moves {
            bytes: host.bytes() as u64,
            host: host.address as u64,
            blocking: blocking != 0,
        });
        if blocking != 0 {
            self.tell(|layer| layer.note_blocked(self.command.queue));
            self.has_waited_for(self.command.queue);
        }
    }

    pub fn uses(&mut self, memory: Address, written: bool) {
        if memory != 0 {
            self.tell(|layer| layer.note_use(self.command.queue, memory));
            self.add(Fact::Uses { memory: memory as u64, written });
        }
    }

    pub fn content(&mut self, content: Option<Content>) {
        let Some(Content { fingerprint, full_hash }) = content else { return };
        self.add(Fact::Content { fingerprint });
        if let Some(FullHash { hash, start, end }) = full_hash {
            self.add(Fact::FullHash { hash, start, end });
        }
    }

    /// # Safety
    /// The driver must have just accepted the transfer.
    unsafe fn transfer(&mut self, memory: Address, is_write: bool, blocking: u32, host: Region) {
        self.uses(memory, is_write);
        self.moves(blocking, host);
        if is_write {
            // SAFETY: the program must keep the bytes until the command has ended, and has not heard of it yet.
            unsafe { self.offer_upload(memory, host, false) };
        } else {
            self.brings(host, blocking);
            // SAFETY: the caller's promise.
            unsafe { self.offer_read(memory, host, blocking) };
        }
        if is_write || blocking != 0 {
            // SAFETY: the program must keep the bytes until the command has ended, and has not heard of it
            // yet.
            self.content(unsafe { self.process.host_memory.content(host, false, is_write) });
        }
    }

    pub fn copy(&mut self, from: Address, to: Address, bytes: usize) {
        self.uses(from, false);
        self.uses(to, true);
        self.moves(0, Region::linear(0, bytes));
    }

    /// Either side may be the host's or the device's.
    ///
    /// # Safety
    /// The driver must have just accepted the copy.
    pub unsafe fn copy_shared(&mut self, from: Address, to: Address, bytes: usize, blocking: u32) {
        self.copy(from, to, bytes);
        self.moves(blocking, Region::linear(0, bytes));
        let (host_memory, target) = (&self.process.host_memory, Region::linear(to, bytes));
        if self.process.output.is_some() && !host_memory.is_devices(target) {
            self.brings(target, blocking);
        }
        if self.wants_pictures() {
            let source = Region::linear(from, bytes);
            // SAFETY: the driver has just accepted both sides.
            unsafe {
                match (host_memory.is_devices(source), host_memory.is_devices(target)) {
                    (false, true) => self.offer_upload(to, source, false),
                    (true, false) => self.offer_read(from, target, blocking),
                    _ => {}
                }
            }
        }
    }

    pub fn migrate(&mut self, objects: &[Address], flags: u64) {
        for &memory in objects {
            self.uses(memory, false);
        }
        self.add(Fact::Flags { bits: flags });
    }

    /// # Safety
    /// The driver must have just made the map.
    unsafe fn map(&mut self, memory: Address, blocking: u32, flags: u64, region: Region) {
        self.uses(memory, false);
        self.moves(blocking, region);
        self.add(Fact::Flags { bits: flags });
        self.tell(|layer| layer.note_map(memory, 1));
        if flags & cl::MAP_READ != 0 {
            self.brings(region, blocking);
            // SAFETY: the caller's promise.
            unsafe { self.offer_read(memory, region, blocking) };
        }
        let Command { queue, event, ticket } = self.command;
        let unready = (blocking == 0).then(|| Unready { queue, event, ticket, queued_at: sys::now() });
        self.process.host_memory.note_map(memory, OpenMap { region, flags }, unready);
        if blocking != 0 && flags & cl::MAP_READ != 0 {
            // SAFETY: the program has not seen the address yet, so it cannot unmap it.
            self.content(unsafe { self.process.host_memory.content(region, true, false) });
        }
    }

    /// The map that is about to end, and what the host may have written through it.
    fn before_unmap(&mut self, memory: Address, address: Address) -> Option<(OpenMap, Option<Content>)> {
        let host_memory = &self.process.host_memory;
        let map = host_memory.open_map(memory, address)?;
        if let Some(output) = &self.process.output {
            output.forget(map.region);
        }
        self.process.pictures.forget(self.process, map.region);
        if map.flags == cl::MAP_READ {
            return Some((map, None));
        }
        if host_memory.any_unready() {
            self.collect_now();
        }
        // SAFETY: whatever the arguments are, this is a region that a driver has mapped and not yet unmapped.
        unsafe {
            self.offer_upload(memory, map.region, true);
            Some((map, host_memory.content(map.region, true, true)))
        }
    }

    fn unmap(&mut self, memory: Address, map: Option<(OpenMap, Option<Content>)>) {
        let unknown = OpenMap { region: Region::default(), flags: cl::MAP_READ };
        let (OpenMap { region, flags }, content) = map.unwrap_or((unknown, None));
        self.process.host_memory.note_unmap(memory, region.address);
        self.tell(|layer| layer.note_map(memory, -1));
        self.uses(memory, flags != cl::MAP_READ);
        self.moves(0, region);
        self.add(Fact::Flags { bits: flags });
        self.content(content);
    }
}
