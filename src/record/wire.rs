//! What the encoder and the decoder agree on: tags, flags, varints and the state that deltas refer to.

use super::{IdCounts, Nanos, ObjectId, SiteId, ThreadId};

pub const MAGIC: [u8; 8] = *b"\x89clscope";
pub const FORMAT_VERSION: u8 = 1;
/// The longest record. Longer texts are shortened when they are written.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
/// Times lie within this of zero (36 years), so sums of a few cannot overflow.
pub const MAX_TIME: Nanos = 1 << 60;

pub mod tag {
    pub const BEGIN: u8 = 1;
    pub const TEXT: u8 = 2;
    pub const THREAD: u8 = 3;
    pub const DEVICE: u8 = 4;
    pub const SITE: u8 = 5;
    pub const OBJECT: u8 = 6;
    pub const BUILD: u8 = 7;
    pub const CALL: u8 = 8;
    pub const TIMES: u8 = 9;
    pub const FRAME_END: u8 = 10;
    pub const MARK: u8 = 11;
    pub const NOTE: u8 = 12;
    pub const LOST: u8 = 13;
    pub const END: u8 = 14;
    pub const CHECKSUM: u8 = 15;
    pub const INVOCATION: u8 = 16;
    pub const WATCH: u8 = 17;
    pub const TASK: u8 = 18;
    pub const PLACE: u8 = 19;
    pub const SAMPLE: u8 = 20;
    pub const USAGE: u8 = 21;
    pub const LOAD: u8 = 22;
    pub const INSIDE: u8 = 23;
    pub const ASKED: u8 = 24;
    pub const OPEN_CALL: u8 = 25;
    pub const EXTENSION: u8 = 26;
    pub const PLAN: u8 = 27;
    pub const FIX_CALLS: u8 = 28;
    pub const ARGUMENTS: u8 = 29;
    pub const LINKED: u8 = 30;
    pub const DISTURBANCE: u8 = 31;
    pub const HASHING: u8 = 32;
    pub const LAST: u8 = HASHING;
}

/// The optional parts of a call, in the order in which they follow. The commonest fit the first byte.
pub mod has {
    pub const OBJECT: u64 = 1;
    pub const COMMAND: u64 = 1 << 1;
    pub const NEW_SITE: u64 = 1 << 2;
    pub const NEW_FRAME: u64 = 1 << 3;
    pub const NEW_THREAD: u64 = 1 << 4;
    pub const WAIT_LIST: u64 = 1 << 5;
    pub const EFFECT: u64 = 1 << 6;
    pub const STATUS: u64 = 1 << 7;
    pub const CONTENT: u64 = 1 << 8;
    pub const FULL_HASH: u64 = 1 << 9;
    /// It has no field.
    pub const SKIPPED: u64 = 1 << 10;
}

/// Flags that share a byte with a command's kind.
pub mod command {
    pub const KIND: u8 = 0x1f;
    pub const BLOCKING: u8 = 0x20;
    pub const PINNED: u8 = 0x40;
    pub const SHAPE: u8 = 0x80;
}

/// Flags that share a byte with a shape's number of dimensions.
pub mod shape {
    pub const DIMS: u8 = 0x03;
    pub const LOCAL: u8 = 0x04;
    pub const OFFSET: u8 = 0x08;
}

/// What the records so far have established. `Begin` resets all but the ids.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context {
    pub ids: IdCounts,
    pub call_end: Nanos,
    pub queued: Nanos,
    pub thread: ThreadId,
    pub frame: Option<u32>,
    pub site: Option<SiteId>,
}

impl Context {
    /// Objects are written as their distance from the newest, which is small for those made in each frame.
    pub fn object_age(&self, id: ObjectId) -> u64 {
        u64::from(self.ids.objects.wrapping_sub(id.0).wrapping_sub(1))
    }
}

pub fn put_unsigned(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub fn put_signed(out: &mut Vec<u8>, value: i64) {
    put_unsigned(out, ((value << 1) ^ (value >> 63)) as u64);
}

/// Writes 0 for None and otherwise one more than the value.
pub fn put_optional(out: &mut Vec<u8>, value: Option<u32>) {
    put_unsigned(out, value.map_or(0, |value| u64::from(value) + 1));
}

/// Reads fields off the front of a slice. Every read gives None past the end or out of range.
pub struct Fields<'a>(pub &'a [u8]);

impl Fields<'_> {
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    #[inline]
    pub fn unsigned(&mut self) -> Option<u64> {
        let first = self.byte()?;
        let mut value = u64::from(first & 0x7f);
        if first < 0x80 {
            return Some(value);
        }
        for shift in (7..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    pub fn small(&mut self) -> Option<u32> {
        self.unsigned()?.try_into().ok()
    }

    pub fn signed(&mut self) -> Option<i64> {
        self.unsigned().map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
    }

    /// A time that was written as its distance from `base`.
    pub fn time_after(&mut self, base: Nanos) -> Option<Nanos> {
        base.checked_add(self.signed()?).filter(|time| (-MAX_TIME..MAX_TIME).contains(time))
    }

    /// A number below `count`.
    pub fn below(&mut self, count: u32) -> Option<u32> {
        self.small().filter(|&value| value < count)
    }

    pub fn optional_below(&mut self, count: u32) -> Option<Option<u32>> {
        self.small().filter(|&value| value <= count).map(|value| value.checked_sub(1))
    }
}
