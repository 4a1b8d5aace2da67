//! Findings, experiments, comparison and pipeline files, on real runs of the built-in pipeline.

use serde_json::Value;

use crate::promises::assert_documented;
use crate::support::*;

const SMALL: &str = "--source scene:96x64 --ops gray,gaussian:size=5";

fn findings(arguments: &str) -> Vec<Value> {
    let report: Value = serde_json::from_str(
        &Scratch::new().clscope(&format!("run --device {POCL} --json - {arguments}")).succeeds(),
    )
    .unwrap();
    let findings = report["findings"].as_array().unwrap().clone();
    assert!(
        findings.iter().filter_map(|finding| finding["cost_ms_per_frame"].as_f64()).rev().is_sorted(),
        "{findings:#?}"
    );
    assert!(findings.iter().all(|finding| {
        ["summary", "evidence", "fix"].iter().all(|text| finding[text].as_str().unwrap().ends_with('.'))
    }));
    findings
}

fn rules(arguments: &str) -> Vec<String> {
    findings(arguments).iter().map(|finding| finding["rule"].as_str().unwrap().into()).collect()
}

#[test]
fn each_worsened_switch_fires_its_rule_and_no_other_fault() {
    let faults = [
        "rebuild",
        "rebuild-options",
        "context-churn",
        "kernel-churn",
        "buffer-churn",
        "round-trip",
        "sync-per-op",
        "leak",
    ];
    for (switch, expected) in [
        ("fuse=on", &[][..]),
        ("program=per-frame", &["rebuild"]),
        ("program=per-frame-binary", &["rebuild"]),
        ("program=per-frame-cold --ops threshold", &["rebuild"]),
        ("context=per-frame", &["rebuild", "context-churn", "buffer-churn"]),
        ("kernel=per-call", &["kernel-churn"]),
        ("buffers=per-call", &["buffer-churn"]),
        ("sync=per-op", &["sync-per-op"]),
        ("residency=round-trip", &["round-trip", "sync-per-op"]),
        ("residency=round-trip transfer=pinned", &["round-trip", "sync-per-op"]),
    ] {
        let chain = if switch.contains("--ops") { "--source scene:96x64" } else { SMALL };
        let found = rules(&format!("{chain} --frames 5 --set sync=per-frame {switch}"));
        assert_eq!(
            faults.into_iter().filter(|fault| found.iter().any(|rule| rule == fault)).collect::<Vec<_>>(),
            expected,
            "{switch}"
        );
    }
}

#[test]
fn the_tuned_pipeline_has_no_problem_and_its_warm_up_is_explained() {
    let found = findings(&format!("{SMALL} --frames 200"));
    assert!(found.iter().all(|finding| finding["severity"] != "problem"), "{found:#?}");
    assert!(found.iter().any(|finding| finding["rule"] == "warm-up" && finding["cost_ms_per_frame"] == 0.0));
    assert!(!rules(&format!("{SMALL} --frames 1")).contains(&"warm-up".into()));
}

#[test]
fn each_scenario_shows_its_fault_and_its_fix_removes_it_without_changing_the_output() {
    for (scenario, source, rule) in [
        ("kernel-objects", "96x64", "kernel-churn"),
        ("tiny-work-groups", "320x240", "small-work-group"),
        ("slower-than-cpu", "96x64:yuyv", "buffer-churn"),
        ("slow-yuv", "96x64:yuyv", "rebuild"),
        ("sync-every-call", "96x64", "sync-per-op"),
    ] {
        let scratch = Scratch::new();
        let run = |fixed: &str| {
            let output = scratch.path("out.npy");
            let found = rules(&format!(
                "--scenario {scenario} --source scene:{source} --frames 8 --save-output {} {fixed}",
                output.display()
            ));
            (found.contains(&rule.into()), scratch.read("out.npy"))
        };
        let (faulty, fixed) = (run(""), run("--fixed"));
        assert!(faulty.0 && !fixed.0 && faulty.1 == fixed.1, "{scenario}");
    }
    Scratch::new().clscope("run --scenario slow").fails_with(&["slow-yuv", "kernel-objects"]);
}

#[test]
fn whatif_measures_each_switch_and_checks_the_output() {
    let scratch = Scratch::new();
    let whatif = format!(
        "whatif --device {POCL} --source scene:64x48:gray --ops threshold --set program=per-frame --json \
         w.json"
    );
    assert!(scratch.clscope(&whatif).succeeds().contains("Best: "));
    let report = scratch.json("w.json");
    assert_documented("`whatif` on a pipeline", &[&report], &[]);
    let trials = report["trials"].as_array().unwrap();
    for change in ["program=once", "kernel=per-call", "transfer=pinned", "sync=per-op", "local=driver"] {
        let trial =
            trials.iter().find(|trial| trial["change"] == change).unwrap_or_else(|| panic!("{change}"));
        assert!(
            trial["same_output"] == true && trial["gain_ms"].is_f64() && trial["spread_ms"].is_f64(),
            "{trial}"
        );
    }
    assert!(report["best"]["set"].as_str().unwrap().contains("program=once"));
    assert!(report["cpu"]["same_output"] == true && report["limits"]["copy_ms"].is_f64());
    assert!(report["sizes"].as_array().unwrap().len() > 1);
}

#[test]
fn whatif_never_recommends_a_change_of_output() {
    let scratch = Scratch::new();
    scratch.write("p.toml", "ops = 'gaussian:size=31'\n[fix]\nops = 'null'");
    scratch
        .clscope("whatif --device reference --source scene:64x48 --pipeline p.toml --json w.json")
        .succeeds();
    let report = scratch.json("w.json");
    assert!(report["trials"][0]["same_output"] == false && report["best"].is_null());
}

#[test]
fn compare_gates_on_steady_frames() {
    let scratch = Scratch::new();
    for (name, more) in
        [("once", "--frames 30"), ("rebuilt", "--frames 5 --strategy naive"), ("single", "--frames 1")]
    {
        scratch.clscope(&format!("run --device {POCL} {SMALL} --capture {name}.clscope {more}")).succeeds();
    }
    let same = scratch.clscope("compare once.clscope once.clscope --fail-above 0").succeeds();
    assert!(
        same.contains("no difference") && same.contains("gaussian") && same.contains("launches"),
        "{same}"
    );
    // No machine builds two programs in every frame for nothing.
    scratch.clscope("compare once.clscope rebuilt.clscope --fail-above 10").exits(1);
    scratch.clscope("compare rebuilt.clscope once.clscope --fail-above 10").exits(0);
    scratch.clscope("compare once.clscope rebuilt.clscope").exits(0);
    scratch.clscope("compare once.clscope single.clscope").fails_with(&["second", "no steady frames"]);
}
