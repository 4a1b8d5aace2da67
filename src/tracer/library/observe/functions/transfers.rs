//! Commands that move, fill and map memory.

use crate::fingerprint::fingerprint;
use crate::observe::call::Call;
use crate::observe::message::Fact;
use crate::observe::queues::Collect;
use crate::sys::cl;
use crate::sys::loader::About;
use crate::sys::{Address, lock, read, slice};

functions! { call, result;
    48 EnqueueReadBuffer clEnqueueReadBuffer(
        queue: Address, buffer: Address, blocking: u32, offset: usize, bytes: usize, host: Address,
        count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.transfer(buffer, false, blocking, Host::linear(host, bytes)) };
    49 EnqueueWriteBuffer clEnqueueWriteBuffer(
        queue: Address, buffer: Address, blocking: u32, offset: usize, bytes: usize, host: Address,
        count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.transfer(buffer, true, blocking, Host::linear(host, bytes)) };
    86 EnqueueReadBufferRect clEnqueueReadBufferRect(
        queue: Address, buffer: Address, blocking: u32, origin: Address, host_origin: Address,
        region: Address, row_pitch: usize, slice_pitch: usize, host_row: usize, host_slice: usize,
        host: Address, count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then {
            let host = Host::rectangle(host, read(host_origin), read(region), [host_row, host_slice]);
            call.transfer(buffer, false, blocking, host);
        };
    87 EnqueueWriteBufferRect clEnqueueWriteBufferRect(
        queue: Address, buffer: Address, blocking: u32, origin: Address, host_origin: Address,
        region: Address, row_pitch: usize, slice_pitch: usize, host_row: usize, host_slice: usize,
        host: Address, count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then {
            let host = Host::rectangle(host, read(host_origin), read(region), [host_row, host_slice]);
            call.transfer(buffer, true, blocking, host);
        };
    51 EnqueueReadImage clEnqueueReadImage(
        queue: Address, image: Address, blocking: u32, origin: Address, region: Address, host_row: usize,
        host_slice: usize, host: Address, count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then {
            let host = Host::rectangle(host, [0; 3], call.in_bytes(image, region), [host_row, host_slice]);
            call.transfer(image, false, blocking, host);
        };
    52 EnqueueWriteImage clEnqueueWriteImage(
        queue: Address, image: Address, blocking: u32, origin: Address, region: Address, host_row: usize,
        host_slice: usize, host: Address, count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then {
            let host = Host::rectangle(host, [0; 3], call.in_bytes(image, region), [host_row, host_slice]);
            call.transfer(image, true, blocking, host);
        };

    50 EnqueueCopyBuffer clEnqueueCopyBuffer(
        queue: Address, from: Address, to: Address, from_offset: usize, to_offset: usize, bytes: usize,
        count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.copy(from, to, bytes) };
    88 EnqueueCopyBufferRect clEnqueueCopyBufferRect(
        queue: Address, from: Address, to: Address, from_origin: Address, to_origin: Address, region: Address,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize, count: u32, list: Address,
        event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.copy(from, to, volume(read(region))) };
    53 EnqueueCopyImage clEnqueueCopyImage(
        queue: Address, from: Address, to: Address, from_origin: Address, to_origin: Address, region: Address,
        count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.copy(from, to, volume(call.in_bytes(from, region))) };
    54 EnqueueCopyImageToBuffer clEnqueueCopyImageToBuffer(
        queue: Address, from: Address, to: Address, origin: Address, region: Address, offset: usize,
        count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.copy(from, to, volume(call.in_bytes(from, region))) };
    55 EnqueueCopyBufferToImage clEnqueueCopyBufferToImage(
        queue: Address, from: Address, to: Address, offset: usize, origin: Address, region: Address,
        count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.copy(from, to, volume(call.in_bytes(to, region))) };
    102 EnqueueFillBuffer clEnqueueFillBuffer(
        queue: Address, buffer: Address, pattern: Address, pattern_bytes: usize, offset: usize, bytes: usize,
        count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.copy(0, buffer, bytes) };
    103 EnqueueFillImage clEnqueueFillImage(
        queue: Address, image: Address, colour: Address, origin: Address, region: Address, count: u32,
        list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.copy(0, image, volume(call.in_bytes(image, region))) };
    104 EnqueueMigrateMemObjects clEnqueueMigrateMemObjects(
        queue: Address, object_count: u32, objects: Address, flags: u64, count: u32, list: Address,
        event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.migrate(slice(objects, object_count as usize), flags) };

    56 EnqueueMapBuffer clEnqueueMapBuffer(
        queue: Address, buffer: Address, blocking: u32, flags: u64, offset: usize, bytes: usize, count: u32,
        list: Address, event: Address, status: Address
    ) -> Address, status status, command(queue, count, list, event),
        then { call.map(buffer, blocking, flags, Host::linear(result, bytes)) };
    57 EnqueueMapImage clEnqueueMapImage(
        queue: Address, image: Address, blocking: u32, flags: u64, origin: Address, region: Address,
        row_at: Address, slice_at: Address, count: u32, list: Address, event: Address, status: Address
    ) -> Address, status status, command(queue, count, list, event),
        then {
            let host = Host::rectangle(result, [0; 3], call.in_bytes(image, region), [read(row_at), read(slice_at)]);
            call.map(image, blocking, flags, host);
        };
    58 EnqueueUnmapMemObject clEnqueueUnmapMemObject(
        queue: Address, memory: Address, host: Address, count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        before { let map = call.close_map(memory, host); },
        then { call.unmap(memory, map) };

    128 EnqueueSVMFree clEnqueueSVMFree(
        queue: Address, address_count: u32, addresses: Address, free: Address, data: Address, count: u32,
        list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.migrate(slice(addresses, address_count as usize), 0) };
    129 EnqueueSVMMemcpy clEnqueueSVMMemcpy(
        queue: Address, blocking: u32, to: Address, from: Address, bytes: usize, count: u32, list: Address,
        event: Address
    ) -> i32, command(queue, count, list, event),
        then {
            call.copy(from, to, bytes);
            call.moves(blocking, Host::linear(0, bytes));
        };
    130 EnqueueSVMMemFill clEnqueueSVMMemFill(
        queue: Address, to: Address, pattern: Address, pattern_bytes: usize, bytes: usize, count: u32,
        list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.copy(0, to, bytes) };
    131 EnqueueSVMMap clEnqueueSVMMap(
        queue: Address, blocking: u32, flags: u64, address: Address, bytes: usize, count: u32, list: Address,
        event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.map(address, blocking, flags, Host::linear(address, bytes)) };
    132 EnqueueSVMUnmap clEnqueueSVMUnmap(
        queue: Address, address: Address, count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        before { let map = call.close_map(address, address); },
        then { call.unmap(address, map) };
    139 EnqueueSVMMigrateMem clEnqueueSVMMigrateMem(
        queue: Address, address_count: u32, addresses: Address, sizes: Address, flags: u64, count: u32,
        list: Address, event: Address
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
        (self.is_linear && self.address != 0).then(|| fingerprint(unsafe { slice(self.address, self.bytes) }))
    }
}

fn volume(region: [usize; 3]) -> usize {
    region.into_iter().fold(1, usize::saturating_mul)
}

impl Call {
    /// An image's region, with its width in bytes.
    unsafe fn in_bytes(&self, image: Address, region: Address) -> [usize; 3] {
        // SAFETY: the driver has just accepted both.
        let (image, [width, height, depth]) =
            unsafe { (self.loader.ask(About::Image, image), read::<[usize; 3]>(region)) };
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
