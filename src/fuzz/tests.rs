//! Seeded inputs for the checks. For a longer search, set `PROPTEST_CASES`.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::captures::{self, Parts};
use super::texts;
use crate::capture;
use crate::ops::user::EXAMPLES;
use crate::ops::{KINDS, ParamKind};
use crate::pipeline_file::SCENARIOS;
use crate::record::Span;
use crate::record::wire::tag;

const CAPTURES: [&[u8]; 2] = [
    include_bytes!("../../tests/formats/1/engine.clscope"),
    include_bytes!("../../tests/formats/1/trace.clscope"),
];

const LAUNCH: &str = include_str!("../../tests/formats/lifted-1/launch.toml");
const FIXES: [&str; 5] =
    ["builds", "local:blur=16x16", "local:blur=driver", "options:k=-D A=1 -w", "source:k=my dir/k.cl"];
/// Headers that include each other and themselves, as `texts::check_kernel` takes them.
const HEADERS: &str =
    "\x0c#pragma once\n#include \"sub/b.h\"\n#include \"a.h\"\n\x0c#if A\n#include <b.h>\n#endif\n";

/// Ops whose values lie at and just beyond the ends of their ranges.
fn chains() -> impl Strategy<Value = String> {
    let value = |kind, choice: Index| match kind {
        ParamKind::Int { min, max, step } => choice.get(&[min, min + step, max, max + 1]).to_string(),
        ParamKind::Float { min, max } => choice.get(&[min, 1e-300, max, f64::NAN]).to_string(),
        ParamKind::Pair { min, max } => format!("{}x{}", choice.get(&[min, 1, max]), min.max(1)),
        ParamKind::Choice { choices } => format!(" \"{}\"", choice.get(choices)),
        ParamKind::Bool => choice.get(&["on", "0"]).to_string(),
    };
    let op = any::<(Index, [Option<Index>; 6])>().prop_map(move |(kind, choices)| {
        let kind = kind.get(KINDS);
        let given = kind.params.iter().zip(choices).filter_map(|(param, choice)| Some((param, choice?)));
        given.fold(kind.name.to_owned(), |op, (param, choice)| {
            format!("{op}:{}={}", param.name, value(param.kind, choice))
        })
    });
    prop::collection::vec(op, 0..3).prop_map(|ops| ops.join(","))
}

/// A text with a few short stretches replaced by marks and numbers.
fn edited(texts: impl Strategy<Value = String>) -> impl Strategy<Value = Vec<u8>> {
    let edit = (any::<Index>(), 0..12usize, "([-,:=\"'\\\\(){}\\[\\]*;#x0é\n ]|99999999999){0,2}");
    (texts, prop::collection::vec(edit, 0..3)).prop_map(|(text, edits)| {
        let mut bytes = text.into_bytes();
        for (place, length, with) in edits {
            let start = place.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + length), with.bytes());
        }
        bytes
    })
}

fn one_of(files: &[(&str, &str)]) -> impl Strategy<Value = String> + use<> {
    select(files.iter().map(|file| file.1.to_owned()).collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn changed_records_are_read_or_refused(
        which in 0..2usize,
        changes in prop::collection::vec(any::<(u32, Index, u8)>(), 1..4),
    ) {
        let mut parts = Parts::of(CAPTURES[which]);
        for (choice, place, value) in changes {
            parts.change(choice, |payload| {
                if !payload.is_empty() {
                    *place.get_mut(payload) = value;
                }
            });
        }
        captures::check(&parts.bytes());
    }

    #[test]
    fn any_chain_runs_or_is_refused(text in edited(chains())) {
        texts::check_chain(&text);
    }

    #[test]
    fn any_sizes_give_a_valid_launch_or_are_refused(
        text in "((0|1|7|1e9|-1|width|local_x)([-+*/%](0|3|height))?( x (1|4|1e9|height))?\n){1,5}",
    ) {
        texts::check_sizes(text.as_bytes());
    }

    #[test]
    fn any_kernel_file_is_bound_or_refused(text in edited(one_of(&EXAMPLES))) {
        texts::check_kernel(&text);
    }

    #[test]
    fn any_headers_are_followed_or_refused(kernel in one_of(&EXAMPLES), headers in edited(Just(HEADERS.to_owned()))) {
        texts::check_kernel(&[b"#include \"a.h\"\n", kernel.as_bytes(), &headers].concat());
    }

    #[test]
    fn any_fix_reads_back_or_is_refused(text in edited(select(&FIXES[..]).prop_map(String::from))) {
        texts::check_fix(&text);
    }

    #[test]
    fn any_lifted_launch_opens_or_is_refused(text in edited(Just(LAUNCH.to_owned()))) {
        texts::check_launch(&text);
    }

    #[test]
    fn any_pipeline_file_is_used_or_refused(text in edited(one_of(&SCENARIOS))) {
        texts::check_pipeline(&text);
    }
}

#[test]
fn a_capture_cut_at_any_byte_opens_up_to_its_last_whole_record_and_says_so() {
    let (bytes, all) = (CAPTURES[1], Parts::of(CAPTURES[1]).records);
    let count = |records: &[(u8, Vec<u8>)], tag| records.iter().filter(|record| record.0 == tag).count();
    let mut opened = 0;
    for length in 0..=bytes.len() {
        let whole = Parts::of(&bytes[..length]).records;
        match capture::read(&bytes[..length], |_| {}) {
            Ok(capture) => {
                assert_eq!(capture.calls_in_order(Span::ALL).count(), count(&whole, tag::CALL), "{length}");
                assert_eq!(crate::cli::summary(&capture).contains("cut off"), whole != all, "{length}");
                opened += 1;
            }
            Err(error) => assert!(whole.is_empty() && error.to_string().contains("cut off"), "{length}"),
        }
    }
    assert!(opened > bytes.len() / 2);
}
