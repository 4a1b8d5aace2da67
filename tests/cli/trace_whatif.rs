//! `whatif` on a program: what it tries, and what it makes of the output.

use serde_json::{Value, json};

use crate::support::*;
use crate::trace_support::*;

fn whatif(scratch: &Scratch, line: &str) -> (String, Value) {
    let said = scratch.clscope(&format!("whatif --json w.json {line}")).envs(LIBRARY_SETTINGS).succeeds();
    (said.split_whitespace().collect::<Vec<_>>().join(" "), scratch.json("w.json"))
}

#[track_caller]
fn variant<'a>(report: &'a Value, name: &str) -> &'a Value {
    let found = report["variants"].as_array().unwrap().iter().find(|variant| variant["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {report}"))
}

#[test]
fn it_tries_what_the_findings_suggest_and_says_how_to_keep_it() {
    let (said, report) = whatif(&Scratch::with_wasteful(), "-- ./wasteful");
    let builds = variant(&report, "builds");
    assert_eq!(
        [&builds["fix"], &builds["applied"], &builds["output"]],
        [&json!(["builds"]), &json!(7), &json!("same")]
    );
    assert!(builds["runs"].as_u64() >= Some(3) && variant(&report, "cold caches")["runs"] == 1, "{report}");
    // A build takes hundreds of times as long as the rest of a frame.
    assert_eq!(report["best"]["fix"][0], "builds");
    assert!(says(&report, "verdict", "Keeping built programs"), "{report}");
    let origin = format!("The builds come from wasteful.c:{}", line_of("wasteful.c", "build"));
    assert!(said.contains("same output (8 reads, 32.8 kB)") && said.contains(&origin), "{said}");

    let table = said.split_once("As it is:").unwrap().1;
    let time = table.split(' ').skip_while(|&word| word != "builds").nth(1).unwrap();
    assert!(said.contains(&format!("→ {time} ms a frame")), "the table differs from the sentence: {said}");
}

#[test]
fn output_is_same_close_or_differs_and_a_fix_that_never_applied_has_no_verdict() {
    let fixes = "--fix options:scale=-DGAIN=2.000001f --fix options:scale=-DGAIN=3 --fix local:scale=7";
    let (_, report) = whatif(&Scratch::with_wasteful(), &format!("--runs 1 {fixes} -- ./wasteful"));
    assert_eq!(variant(&report, "options:scale=-DGAIN=2.000001f")["output"], "close");
    let wrong = variant(&report, "options:scale=-DGAIN=3");
    assert_eq!(wrong["output"], "differs");
    assert!(says(wrong, "output_detail", "read 1 of 8"), "{wrong}");
    assert!(
        says(wrong, "output_detail", &format!("wasteful.c:{}", line_of("wasteful.c", "read"))),
        "{wrong}"
    );
    let idle = variant(&report, "local:scale=7");
    assert_eq!([&idle["applied"], &idle["refused"], &idle["verdict"]], [&json!(0), &json!(8), &Value::Null]);
}

#[test]
fn a_gain_whose_output_cannot_be_checked_is_not_recommended() {
    let (said, report) = whatif(&Scratch::with_wasteful(), "--fix builds -- ./wasteful noisy");
    assert_eq!([&variant(&report, "builds")["output"], &report["best"]], [&json!("unchecked"), &Value::Null]);
    assert!(said.contains("two runs of the program as it is differ"), "{said}");
}

#[test]
fn a_program_without_an_end_is_measured_within_one_run() {
    let (_, report) = whatif(&Scratch::with_wasteful(), "--for 12 -- ./wasteful endless");
    let builds = variant(&report, "builds");
    assert!(
        builds["applied"] != 0 && builds["output"] == "unchecked" && builds["verdict"].is_string(),
        "{report}"
    );
}
