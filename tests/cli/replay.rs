//! Replaying lifted launches, from the stored one and the examples.

use std::path::Path;

use serde_json::Value;

use crate::promises::assert_documented;
use crate::support::*;

/// A copy of the stored launch, as `launch`.
fn with_launch() -> Scratch {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("launch")).unwrap();
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/lifted-1").read_dir().unwrap() {
        let file = file.unwrap();
        std::fs::copy(file.path(), scratch.path("launch").join(file.file_name())).unwrap();
    }
    scratch
}

fn replay(scratch: &Scratch, arguments: &str) -> Value {
    scratch.clscope(&format!("replay {arguments} --device {POCL} --json r.json")).succeeds();
    scratch.json("r.json")
}

fn trial<'a>(report: &'a Value, change: &str) -> Option<&'a Value> {
    report["trials"].as_array().unwrap().iter().find(|trial| trial["change"] == change)
}

fn edit(scratch: &Scratch, name: &str, from: &str, to: &str) {
    let text = String::from_utf8(scratch.read(name)).unwrap();
    assert!(text.contains(from), "{from}");
    scratch.write(name, text.replacen(from, to, 1));
}

#[test]
fn a_lifted_launch_of_format_1_gives_the_bytes_that_it_gave_then() {
    let report = replay(&with_launch(), "launch");
    assert_eq!([&report["output"], &report["kernel"]], ["same", "work"]);
    assert_eq!(trial(&report, "swap-dimensions").unwrap()["output"], "same");
}

#[test]
fn each_change_is_tried_where_the_kernel_has_a_use_for_it() {
    let scratch = with_launch();
    scratch.write(
        "launch/kernel.cl",
        "typedef struct { int gain; char flag; float bias; } Settings;
         float unused(float x) { return tan(x); }
         kernel void work(global const int *low, global int *high, constant int *hidden, Settings s, local int *tile, global int *absent) {
             size_t at = ((get_global_id(2) - 1) * 16 + get_global_id(1) - 2) * 16 + get_global_id(0) - 3;
         #if __OPENCL_VERSION__ < 100
             high[at] = sin(1.0f);
         #endif
             high[at] = CAST(exp(s.bias) * 0.5) + hidden[at];
             atomic_inc(high + at);
         }",
    );
    edit(
        &scratch,
        "launch/launch.toml",
        "-D EXTRA=5",
        "-D EXTRA=5 -D CAST=convert_uchar_sat -cl-opt-disable",
    );
    let report = replay(&scratch, "launch");
    assert_documented("`replay`", &[&report], &[]);
    for change in ["optimise", "float-constants", "fast-math", "constant-to-global", "swap-dimensions"] {
        assert_eq!(
            trial(&report, change).unwrap_or_else(|| panic!("{change}: {report:#}"))["output"],
            "same"
        );
    }
    for (name, line) in [("exp", 8), ("convert_uchar_sat", 8), ("atomic_inc", 9)] {
        let found =
            trial(&report, &format!("builtin:{name}")).unwrap_or_else(|| panic!("{name}: {report:#}"));
        assert_eq!(found["lines"][0], format!("kernel.cl:{line}"));
    }
    assert_eq!((trial(&report, "builtin:tan"), trial(&report, "builtin:sin")), (None, None));
    assert!(report["trials"].as_array().unwrap().is_sorted_by_key(|trial| trial["kernel_ms"].as_f64()));
}

#[test]
fn a_damaged_folder_is_refused_with_its_cause() {
    for (file, from, to, cause) in [
        ("launch.toml", "format = 1", "format = 2", "update clscope"),
        ("launch.toml", "memory = 0", "memory = 7", "argument 0"),
        ("launch.toml", "global = [16, 16, 16]", "global = [16]", "`local` and `offset`"),
        ("launch.toml", "\"kernel.cl\"", "\"../kernel.cl\"", "no file inside"),
        ("launch.toml", "bytes = 32768", "bytes = 32772", "not a NumPy array of 32772 bytes"),
        ("launch.toml", "kernel = ", "kernel ", "damaged"),
        ("kernel.cl", "Settings s,", "Settings s, int more,", "cannot be run"),
    ] {
        let scratch = with_launch();
        edit(&scratch, &format!("launch/{file}"), from, to);
        scratch.clscope("replay launch").fails_with(&[cause]);
    }
    let scratch = with_launch();
    scratch.clscope("replay .").fails_with(&["clscope lift"]);
    scratch.clscope("replay launch --json launch/kernel.cl").exits(2);
    scratch.clscope("tune launch --sizes 8x8").fails_with(&["give 3 sides"]);
}

#[test]
fn the_examples_try_what_they_are_about() {
    let scratch = Scratch::new();
    let report = replay(&scratch, "--scenario costly-built-in");
    assert_eq!(trial(&report, "builtin:pow").unwrap()["lines"][0], "kernel.cl:11");
    let report = replay(&scratch, "--scenario tiny-work-groups");
    let sizes =
        report["trials"].as_array().unwrap().iter().filter(|it| it["change"].to_string().contains("local="));
    assert_eq!(sizes.map(|trial| &trial["output"]).collect::<Vec<_>>(), ["same"]);
    scratch.clscope("run --scenario costly-built-in").fails_with(&["clscope replay --scenario"]);
}
