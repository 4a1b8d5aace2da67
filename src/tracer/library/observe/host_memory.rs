//! The host's side of transfers and maps: when it may be read, and what is learnt by reading it.
//!
//! An address that a driver has accepted need not be readable yet. A map returns its address before it has
//! completed, and the program may already queue a transfer from there, or the unmap. Shared virtual memory is
//! the host's only while it is mapped. So all reading goes through [`HostMemory`], which knows of both.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::repeats::Repeats;
use crate::fingerprint::fingerprint_by;
use crate::sys::handles::{Event, Queue};
use crate::sys::{self, Address, Map, full_hash, lock};

/// Bytes in the host's memory: slices of rows, with gaps between them or not.
#[derive(Clone, Copy, Default)]
pub struct Region {
    pub address: Address,
    /// Bytes in a row, rows in a slice, and slices.
    size: [usize; 3],
    /// The distances from a row to the next, and from a slice to the next.
    pitches: [usize; 2],
    /// The bytes in a row, if the program has spoken of several. Otherwise 0.
    pub row_bytes: usize,
}

impl Region {
    pub fn linear(address: Address, bytes: usize) -> Self {
        Self { address, size: [bytes, 1, 1], pitches: [bytes; 2], row_bytes: 0 }
    }

    /// A pitch of 0 means that there are no gaps.
    pub fn rectangle(address: Address, origin: [usize; 3], size: [usize; 3], pitches: [usize; 2]) -> Self {
        let [width, height, depth] = size;
        let row = if pitches[0] == 0 { width } else { pitches[0] };
        let slice = if pitches[1] == 0 { row.saturating_mul(height) } else { pitches[1] };
        let address = address.wrapping_add(origin[0] + origin[1] * row + origin[2] * slice);
        let row_bytes = if height > 1 { width } else { 0 };
        let region = Self { address, size, pitches: [row, slice], row_bytes };
        let has_gaps = (height > 1 && row != width) || (depth > 1 && slice != width * height);
        if has_gaps { region } else { Self { row_bytes, ..Self::linear(address, region.bytes()) } }
    }

    pub fn bytes(self) -> usize {
        self.size.into_iter().fold(1, usize::saturating_mul)
    }

    /// Where a row begins. They are counted through all slices.
    fn row(self, number: usize) -> Address {
        self.address + number % self.size[1] * self.pitches[0] + number / self.size[1] * self.pitches[1]
    }

    fn rows(self) -> usize {
        self.size[1] * self.size[2]
    }

    pub fn extent(self) -> Range<Address> {
        if self.bytes() == 0 { 0..0 } else { self.address..self.row(self.rows() - 1) + self.size[0] }
    }

    /// # Safety
    /// For this and the next two: the bytes must be the host's to read just now.
    unsafe fn fingerprint(self) -> u32 {
        let (width, is_linear) = (self.size[0], self.rows() == 1);
        let place = |n| if is_linear { self.address + n } else { self.row(n / width) + n % width };
        // SAFETY: the caller's promise. A driver may be reading or writing them too.
        fingerprint_by(self.bytes(), |n| unsafe { (place(n) as *const u8).read_volatile() })
    }

    pub unsafe fn each_row<'a>(self) -> impl Iterator<Item = &'a [u8]> {
        // SAFETY: the caller's promise.
        (0..self.rows()).map(move |number| unsafe { sys::slice(self.row(number) as *const u8, self.size[0]) })
    }

    unsafe fn full_hash(self) -> FullHash {
        let start = sys::now();
        // SAFETY: the caller's promise.
        let hash = unsafe { self.each_row() }.fold(0, |seed, row| full_hash(row, seed));
        FullHash { hash, start, end: sys::now() }
    }
}

#[derive(Clone, Copy)]
pub struct FullHash {
    pub hash: u64,
    /// When it was made, so that the program is not blamed for that time.
    pub start: u64,
    pub end: u64,
}

#[derive(Clone, Copy)]
pub struct Content {
    pub fingerprint: u32,
    pub full_hash: Option<FullHash>,
}

#[derive(Clone, Copy)]
pub struct OpenMap {
    pub region: Region,
    pub flags: u64,
}

/// A map that is not known to have completed.
pub struct Unready {
    pub queue: Queue,
    /// The program's, or null.
    pub event: Event,
    pub ticket: Option<u64>,
    /// When its call returned.
    pub queued_at: u64,
}

#[derive(Default)]
pub struct HostMemory {
    state: Mutex<State>,
    /// Saves every wait from taking the lock.
    any_unready: AtomicBool,
}

#[derive(Default)]
struct State {
    /// By memory object or shared address, and host address.
    maps: Map<(Address, Address), Vec<OpenMap>>,
    unready: Vec<(Range<Address>, Unready)>,
    /// The ends of the allocations that are the device's unless they are mapped, by their starts.
    devices_own: BTreeMap<Address, Address>,
    repeats: Repeats,
}

pub fn overlap(a: &Range<Address>, b: &Range<Address>) -> bool {
    a.start < b.end && b.start < a.end
}

impl State {
    fn is_devices(&self, extent: &Range<Address>) -> bool {
        self.devices_own.range(..extent.end).next_back().is_some_and(|(_, &end)| extent.start < end)
    }
}

impl HostMemory {
    pub fn is_devices(&self, region: Region) -> bool {
        lock(&self.state).is_devices(&region.extent())
    }

    pub fn note_devices_own(&self, start: Address, bytes: usize) {
        lock(&self.state).devices_own.insert(start, start.saturating_add(bytes));
    }

    pub fn note_freed(&self, start: Address) {
        let mut state = lock(&self.state);
        state.devices_own.remove(&start);
        state.maps.remove(&(start, start));
    }

    pub fn note_map(&self, memory: Address, map: OpenMap, unready: Option<Unready>) {
        let mut state = lock(&self.state);
        state.maps.entry((memory, map.region.address)).or_default().push(map);
        if let Some(unready) = unready {
            state.unready.push((map.region.extent(), unready));
            self.any_unready.store(true, Relaxed);
        }
    }

    /// The latest map at an address, which an unmap of it would end.
    pub fn open_map(&self, memory: Address, address: Address) -> Option<OpenMap> {
        lock(&self.state).maps.get(&(memory, address))?.last().copied()
    }

    pub fn note_unmap(&self, memory: Address, address: Address) {
        let mut state = lock(&self.state);
        let Some(open) = state.maps.get_mut(&(memory, address)) else { return };
        open.pop();
        if open.is_empty() {
            state.maps.remove(&(memory, address));
            state.unready.retain(|(extent, _)| extent.start != address);
            self.any_unready.store(!state.unready.is_empty(), Relaxed);
        }
    }

    #[inline]
    pub fn any_unready(&self) -> bool {
        self.any_unready.load(Relaxed)
    }

    /// Forgets the maps of which `has_completed` holds.
    #[inline]
    pub fn settle(&self, mut has_completed: impl FnMut(&mut Unready) -> bool) {
        if self.any_unready() {
            let mut state = lock(&self.state);
            state.unready.retain_mut(|(_, unready)| !has_completed(unready));
            self.any_unready.store(!state.unready.is_empty(), Relaxed);
        }
    }

    /// None if the bytes may not be the host's yet. `is_mapped` says that the region is that of a map.
    ///
    /// # Safety
    /// A driver must have accepted the region, and the program must not be free to let go of it meanwhile.
    pub unsafe fn content(&self, region: Region, is_mapped: bool, is_upload: bool) -> Option<Content> {
        let (extent, state) = (region.extent(), lock(&self.state));
        if extent.start == 0
            || (state.is_devices(&extent) && !is_mapped)
            || state.unready.iter().any(|(unready, _)| overlap(unready, &extent))
        {
            return None;
        }
        // Reading can fault into a driver's handler, so no lock is held.
        drop(state);
        // SAFETY: the caller's promise, and the checks above.
        let fingerprint = unsafe { region.fingerprint() };
        let is_due = is_upload && lock(&self.state).repeats.wants_full_hash(region.bytes(), fingerprint);
        // SAFETY: likewise.
        Some(Content { fingerprint, full_hash: is_due.then(|| unsafe { region.full_hash() }) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fingerprint::fingerprint;

    fn fingerprint_of(memory: &HostMemory, region: Region, is_mapped: bool) -> Option<u32> {
        // SAFETY: the tests pass regions of their own arrays.
        unsafe { memory.content(region, is_mapped, false) }.map(|content| content.fingerprint)
    }

    #[test]
    fn gaps_between_rows_do_not_count() {
        let padded: Vec<u8> = (0..=255).collect();
        let tight: Vec<u8> = padded.chunks(16).skip(1).take(9).flat_map(|row| &row[2..13]).copied().collect();
        let region = Region::rectangle(padded.as_ptr() as Address, [2, 1, 0], [11, 9, 1], [16, 0]);
        assert_eq!(fingerprint_of(&HostMemory::default(), region, false), Some(fingerprint(&tight)));
    }

    #[test]
    fn nothing_is_read_before_it_is_the_hosts() {
        let (memory, bytes) = (HostMemory::default(), [0u8; 64]);
        let start = bytes.as_ptr() as Address;
        let (whole, part) = (Region::linear(start, 64), Region::linear(start + 60, 4));
        let unready = Unready { queue: Queue(1), event: Event(2), ticket: None, queued_at: 0 };
        memory.note_map(7, OpenMap { region: whole, flags: 0 }, Some(unready));
        memory.settle(|unready| unready.event == Event(3));
        assert_eq!(fingerprint_of(&memory, part, false), None);
        memory.settle(|unready| unready.event == Event(2));
        assert!(fingerprint_of(&memory, part, false).is_some());

        memory.note_devices_own(start, 64);
        assert_eq!(fingerprint_of(&memory, part, false), None);
        assert!(fingerprint_of(&memory, part, true).is_some());
    }
}
