//! Real files of every format version open whole. They are never changed: a new version adds a folder.

use std::path::{Path, PathBuf};

use crate::support::*;

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(name)
}

#[test]
fn captures_of_format_1_give_the_frames_that_they_gave_then() {
    for name in ["engine", "trace"] {
        let scratch = Scratch::new();
        scratch
            .clscope("report --csv f.csv --json r.json")
            .arg(stored(&format!("1/{name}.clscope")))
            .succeeds();
        assert_eq!(scratch.json("r.json")["cut_off"], false);
        let then = std::fs::read_to_string(stored(&format!("1/{name}.csv"))).unwrap();
        let now = String::from_utf8(scratch.read("f.csv")).unwrap();
        assert_eq!(now.lines().count(), then.lines().count());
        // Later versions may add columns.
        assert!(now.lines().zip(then.lines()).all(|(now, then)| now.starts_with(then)), "{now}");
    }
}

#[test]
fn a_pipeline_of_format_1_runs_as_it_did_then() {
    for (fixed, stages, sync) in [
        ("", ["gray", "fast:threshold=20"], "per-frame"),
        ("--fixed", ["gray", "fast:threshold=40"], "pipelined"),
    ] {
        let scratch = Scratch::new();
        scratch
            .clscope(&format!("run --frames 2 --json r.json {fixed} --pipeline"))
            .arg(stored("1/pipeline.toml"))
            .succeeds();
        let settings = &scratch.json("r.json")["settings"];
        assert_eq!(settings["stages"], serde_json::json!(stages));
        assert_eq!(
            [&settings["input"], &settings["switches"]["sync"], &settings["switches"]["kernel"]],
            ["96x64 rgb", sync, "per-call"]
        );
    }
}
