//! Captures: decoding, the store, frames, findings and exports.

use std::io;

use crate::capture::{self, Capture};
use crate::diagnose::{Side, compare};
use crate::export::{Kind, write_to};
use crate::record::wire::{Fields, MAGIC, put_unsigned, tag};
use crate::record::{Decoder, Span};

/// A capture taken apart, so that a change gets past the lengths and checksums to the code behind them.
pub struct Parts {
    header: Vec<u8>,
    /// The tag and payload of each record but the checksums.
    pub records: Vec<(u8, Vec<u8>)>,
    /// Whatever follows the last whole record.
    rest: Vec<u8>,
}

impl Parts {
    pub fn of(bytes: &[u8]) -> Self {
        fn take(bytes: &mut &[u8]) -> Option<(u8, Vec<u8>)> {
            let mut fields = Fields(bytes);
            let (tag, length) = (fields.byte()?, fields.small()?);
            let payload = fields.0.split_off(..length as usize)?;
            *bytes = fields.0;
            Some((tag, payload.into()))
        }
        let (header, mut rest) = bytes.split_at(bytes.len().min(MAGIC.len() + 1));
        let records = std::iter::from_fn(|| take(&mut rest)).filter(|record| record.0 != tag::CHECKSUM);
        Self { header: header.into(), records: records.collect(), rest: rest.into() }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = self.header.clone();
        for (tag, payload) in &self.records {
            bytes.push(*tag);
            put_unsigned(&mut bytes, payload.len() as u64);
            bytes.extend(payload);
        }
        bytes.extend(&self.rest);
        bytes
    }

    /// Makes the change that the bits of `choice` stand for. `edit` makes those within a payload.
    pub fn change(&mut self, choice: u32, edit: impl FnOnce(&mut Vec<u8>)) {
        let Some(at) = (choice as usize >> 18).checked_rem(self.records.len()) else { return };
        let place = choice as usize >> 4 & 0x3fff;
        let (other, payload) = (place % self.records.len(), &mut self.records[at].1);
        match choice % 8 {
            0 => drop(self.records.remove(at)),
            1 => self.records.swap(at, other),
            2 => self.records.insert(other, self.records[at].clone()),
            // Turns one small number into a huge one.
            3 | 4 => {
                let start = place % payload.len().max(1);
                payload.splice(start..start, vec![0xff; 1 + place / 64 % 9]);
            }
            _ => edit(payload),
        }
    }
}

/// Reads `bytes` as a file, and as a live view that is short of memory does.
pub fn check(bytes: &[u8]) {
    let bytes = Parts::of(bytes).bytes();
    let Ok(whole) = capture::read(&bytes[..], |_| {}) else { return };
    let (mut decoder, mut live) = (Decoder::default(), Capture::default());
    for piece in bytes.chunks(1 << 10) {
        decoder.feed(piece, |record| live.apply(record)).expect("what decodes whole decodes in pieces");
        live.refresh();
        live.trim_detail(whole.detail_bytes() / 2);
    }
    for capture in [&whole, &live] {
        crate::cli::summary(capture);
        for kind in [Kind::FramesCsv, Kind::EventsCsv, Kind::Json, Kind::Perfetto] {
            write_to(kind, capture, Span::ALL, &mut io::sink(), &|_| {}).expect("what opens can be exported");
        }
    }
    if let Ok(comparison) = compare([Side::whole(&whole); 2]) {
        assert!(!comparison.frame.is_real(), "a capture differs from itself");
    }
}
