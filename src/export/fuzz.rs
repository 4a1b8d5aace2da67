//! Whatever a capture's bytes say, opening, diagnosing and exporting it neither panics nor hangs.
//!
//! Checksums would refuse nearly every change before it got anywhere, so they are taken out first. For a long
//! search, set `PROPTEST_CASES`.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::{Kind, write_to};
use crate::capture;
use crate::diagnose::{Side, compare};
use crate::record::Span;

const CAPTURES: [&[u8]; 2] = [
    include_bytes!("../../tests/formats/1/engine.clscope"),
    include_bytes!("../../tests/formats/1/trace.clscope"),
];
const HEADER_BYTES: usize = 9;
const CHECKSUM_TAG: u8 = 15;

/// Each record but the checksums, with the length of its tag and length.
fn records(mut bytes: &[u8]) -> Vec<(Vec<u8>, usize)> {
    let mut records = Vec::new();
    while let Some((&tag, rest)) = bytes.split_first() {
        let digits = &rest[..=rest.iter().position(|&byte| byte < 0x80).unwrap()];
        let length = digits.iter().rev().fold(0, |length, byte| length << 7 | usize::from(byte & 0x7f));
        let record = bytes.split_off(..1 + digits.len() + length).unwrap();
        records.extend((tag != CHECKSUM_TAG).then(|| (record.to_vec(), 1 + digits.len())));
    }
    records
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn changed_records_are_read_or_refused(which in 0..2usize, changes in prop::collection::vec(any::<(Index, Index, u8, u8)>(), 1..4)) {
        let mut records = records(&CAPTURES[which][HEADER_BYTES..]);
        for (record, place, value, how) in changes {
            let (at, other) = (record.index(records.len()), place.index(records.len()));
            let (bytes, start) = &mut records[at];
            let place = *start + place.index((bytes.len() - *start).max(1));
            match how % 8 {
                0 => drop(records.remove(at)),
                1 => records.swap(at, other),
                2 => records.insert(other, records[at].clone()),
                // Turns one small number into a huge one.
                3 | 4 if bytes.len() < 100 && place < bytes.len() => {
                    let digits = 1 + usize::from(value % 9);
                    bytes.splice(place..place, vec![value | 0x80; digits]);
                    bytes[1] += digits as u8;
                }
                _ => bytes.get_mut(place).into_iter().for_each(|byte| *byte = value),
            }
        }
        let bytes: Vec<_> = CAPTURES[which][..HEADER_BYTES].iter().copied().chain(records.into_iter().flat_map(|record| record.0)).collect();
        if let Ok(capture) = capture::read(&bytes[..], |_| {}) {
            for kind in [Kind::FramesCsv, Kind::EventsCsv, Kind::Json, Kind::Perfetto] {
                write_to(kind, &capture, Span::ALL, &mut std::io::sink(), &|_| {}).unwrap();
            }
            if let Ok(comparison) = compare([Side::whole(&capture); 2]) {
                prop_assert!(!comparison.frame.is_real());
            }
        }
    }
}
