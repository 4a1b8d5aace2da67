//! Commands that move, fill and map memory.

use crate::fingerprint::fingerprint;
use crate::observe::call::Call;
use crate::observe::message::Fact;
use crate::observe::queues::Collect;
use crate::sys::cl;
use crate::sys::handles::{Event, Memory, Queue};
use crate::sys::{Address, lock, read, slice};

/// An origin or a region.
type Triple = [usize; 3];

functions! { call, result;
    48 EnqueueReadBuffer clEnqueueReadBuffer(
        queue: Queue, buffer: Memory, blocking: u32, offset: usize, bytes: usize, host: Address, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.transfer(buffer.0, false, blocking, Host::linear(host, bytes)) };
    49 EnqueueWriteBuffer clEnqueueWriteBuffer(
        queue: Queue, buffer: Memory, blocking: u32, offset: usize, bytes: usize, host: Address, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.transfer(buffer.0, true, blocking, Host::linear(host, bytes)) };
    86 EnqueueReadBufferRect clEnqueueReadBufferRect(
        queue: Queue, buffer: Memory, blocking: u32, origin: *const Triple, host_origin: *const Triple,
        region: *const Triple, row_pitch: usize, slice_pitch: usize, host_row: usize, host_slice: usize,
        host: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then {
            let host = Host::rectangle(host, read(host_origin), read(region), [host_row, host_slice]);
            call.transfer(buffer.0, false, blocking, host);
        };
    87 EnqueueWriteBufferRect clEnqueueWriteBufferRect(
        queue: Queue, buffer: Memory, blocking: u32, origin: *const Triple, host_origin: *const Triple,
        region: *const Triple, row_pitch: usize, slice_pitch: usize, host_row: usize, host_slice: usize,
        host: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then {
            let host = Host::rectangle(host, read(host_origin), read(region), [host_row, host_slice]);
            call.transfer(buffer.0, true, blocking, host);
        };
    51 EnqueueReadImage clEnqueueReadImage(
        queue: Queue, image: Memory, blocking: u32, origin: *const Triple, region: *const Triple,
        host_row: usize, host_slice: usize, host: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then {
            let host = Host::rectangle(host, [0; 3], call.in_bytes(image, region), [host_row, host_slice]);
            call.transfer(image.0, false, blocking, host);
        };
    52 EnqueueWriteImage clEnqueueWriteImage(
        queue: Queue, image: Memory, blocking: u32, origin: *const Triple, region: *const Triple,
        host_row: usize, host_slice: usize, host: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then {
            let host = Host::rectangle(host, [0; 3], call.in_bytes(image, region), [host_row, host_slice]);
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
        then { call.map(buffer.0, blocking, flags, Host::linear(result, bytes)) };
    57 EnqueueMapImage clEnqueueMapImage(
        queue: Queue, image: Memory, blocking: u32, flags: u64, origin: *const Triple, region: *const Triple,
        row_at: *mut usize, slice_at: *mut usize, count: u32, list: *const Event, event: *mut Event,
        status: *mut i32
    ) -> Address, status status, command(queue, count, list, event),
        then {
            let host = Host::rectangle(result, [0; 3], call.in_bytes(image, region), [read(row_at), read(slice_at)]);
            call.map(image.0, blocking, flags, host);
        };
    58 EnqueueUnmapMemObject clEnqueueUnmapMemObject(
        queue: Queue, memory: Memory, host: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        before {
            // SAFETY: only a region that the driver has mapped is read.
            let map = unsafe { call.close_map(memory.0, host) };
        },
        then { call.unmap(memory.0, map) };

    128 EnqueueSVMFree clEnqueueSVMFree(
        queue: Queue, address_count: u32, addresses: *const Address, free: Address, data: Address, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.migrate(slice(addresses, address_count as usize), 0) };
    129 EnqueueSVMMemcpy clEnqueueSVMMemcpy(
        queue: Queue, blocking: u32, to: Address, from: Address, bytes: usize, count: u32, list: *const Event,
        event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then {
            call.copy(from, to, bytes);
            call.moves(blocking, Host::linear(0, bytes));
        };
    130 EnqueueSVMMemFill clEnqueueSVMMemFill(
        queue: Queue, to: Address, pattern: Address, pattern_bytes: usize, bytes: usize, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.copy(0, to, bytes) };
    131 EnqueueSVMMap clEnqueueSVMMap(
        queue: Queue, blocking: u32, flags: u64, address: Address, bytes: usize, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.map(address, blocking, flags, Host::linear(address, bytes)) };
    132 EnqueueSVMUnmap clEnqueueSVMUnmap(
        queue: Queue, address: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        before {
            // SAFETY: only a region that the driver has mapped is read.
            let map = unsafe { call.close_map(address, address) };
        },
        then { call.unmap(address, map) };
    139 EnqueueSVMMigrateMem clEnqueueSVMMigrateMem(
        queue: Queue, address_count: u32, addresses: *const Address, sizes: Address, flags: u64, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.migrate(slice(addresses, address_count as usize), flags) };
}

/// The host's side of a transfer or a map.
#[derive(Clone, Copy)]
pub struct Host {
    address: Address,
    bytes: usize,
    /// The bytes lie side by side from `address` on.
    is_linear: bool,
}

impl Host {
    fn linear(address: Address, bytes: usize) -> Self {
        Self { address, bytes, is_linear: true }
    }

    /// A pitch of 0 means that there are no gaps.
    fn rectangle(address: Address, origin: [usize; 3], region: [usize; 3], pitches: [usize; 2]) -> Self {
        let [width, height, depth] = region;
        let is_linear = origin == [0; 3]
            && (height == 1 || [0, width].contains(&pitches[0]))
            && (depth == 1
                || pitches.iter().zip([width, width * height]).all(|(&it, tight)| it == 0 || it == tight));
        Self { address, bytes: volume(region), is_linear }
    }

    /// # Safety
    /// The bytes must be the host's to read just now.
    unsafe fn fingerprint(self) -> Option<u32> {
        // SAFETY: the caller's promise.
        (self.is_linear && self.address != 0)
            .then(|| fingerprint(unsafe { slice(self.address as *const u8, self.bytes) }))
    }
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

    fn moves(&mut self, blocking: u32, host: Host) {
        self.add(Fact::Moves {
            bytes: host.bytes as u64,
            host: host.address as u64,
            blocking: blocking != 0,
        });
        if blocking != 0 {
            self.collect = Collect::Now;
        }
    }

    fn uses(&mut self, memory: Address, written: bool) {
        if memory != 0 {
            self.add(Fact::Uses { memory: memory as u64, written });
        }
    }

    fn content(&mut self, fingerprint: Option<u32>) {
        if let Some(fingerprint) = fingerprint {
            self.add(Fact::Content { fingerprint });
        }
    }

    unsafe fn transfer(&mut self, memory: Address, is_write: bool, blocking: u32, host: Host) {
        self.uses(memory, is_write);
        self.moves(blocking, host);
        if is_write || blocking != 0 {
            // SAFETY: the program must keep the bytes until the command has ended, and has not heard of it
            // yet.
            self.content(unsafe { host.fingerprint() });
        }
    }

    fn copy(&mut self, from: Address, to: Address, bytes: usize) {
        self.uses(from, false);
        self.uses(to, true);
        self.moves(0, Host::linear(0, bytes));
    }

    fn migrate(&mut self, objects: &[Address], flags: u64) {
        objects.iter().for_each(|&memory| self.uses(memory, false));
        self.add(Fact::Flags { bits: flags });
    }

    unsafe fn map(&mut self, memory: Address, blocking: u32, flags: u64, host: Host) {
        lock(&self.process.known).maps.entry((memory, host.address)).or_default().push((host, flags));
        self.uses(memory, false);
        self.moves(blocking, host);
        self.add(Fact::Flags { bits: flags });
        if blocking != 0 && flags & cl::MAP_READ != 0 {
            // SAFETY: the region is mapped.
            self.content(unsafe { host.fingerprint() });
        }
    }

    /// The map that is about to end, and the fingerprint of what the host may have written through it.
    unsafe fn close_map(&mut self, memory: Address, address: Address) -> Option<(Host, u64, Option<u32>)> {
        let mut known = lock(&self.process.known);
        let open = known.maps.get_mut(&(memory, address))?;
        let (host, flags) = open.pop()?;
        if open.is_empty() {
            known.maps.remove(&(memory, address));
        }
        // SAFETY: the region is still mapped.
        Some((host, flags, (flags != cl::MAP_READ).then(|| unsafe { host.fingerprint() }).flatten()))
    }

    fn unmap(&mut self, memory: Address, map: Option<(Host, u64, Option<u32>)>) {
        let (host, flags, content) = map.unwrap_or((Host::linear(0, 0), cl::MAP_READ, None));
        self.uses(memory, flags != cl::MAP_READ);
        self.moves(0, host);
        self.add(Fact::Flags { bits: flags });
        self.content(content);
    }
}
