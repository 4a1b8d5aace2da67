//! Findings on sleep, page faults and a busy machine, in real runs.

use std::process::{Child, Command};

use serde_json::Value;

use crate::support::*;
use crate::trace_support::*;

fn with_causes() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("host_causes.c", "causes", "-lOpenCL -pthread");
    scratch
}

fn trace(scratch: &Scratch, how: &str) -> Value {
    scratch.trace("", &[&"./causes", &how]).succeeds();
    scratch.traced()
}

fn finding<'a>(report: &'a Value, rule: &str) -> Option<&'a Value> {
    report["findings"].as_array().unwrap().iter().find(|finding| finding["rule"] == rule)
}

/// The finding is there, and has the line with this comment among its places, unless lines cannot be sampled.
#[track_caller]
fn assert_placed(report: &Value, rule: &str, comment: &str) {
    let found = finding(report, rule).unwrap_or_else(|| panic!("no {rule} in {:#}", report["findings"]));
    let line = line_of("host_causes.c", comment);
    let is_placed = found["places"].as_array().unwrap().iter().any(|place| place["line"] == line);
    assert!(is_placed || report["notes"].to_string().contains("cannot be sampled"), "{found:#}");
    assert!(found["stake_ms"].as_f64().unwrap() > 0.0, "{found:#}");
}

#[test]
fn sleep_is_not_called_work_nor_work_sleep() {
    let scratch = with_causes();
    let asleep = trace(&scratch, "sleep");
    assert_placed(&asleep, "host-asleep", "sleep");
    assert_eq!(finding(&asleep, "host-asleep").unwrap()["severity"], "note");
    assert_eq!(finding(&asleep, "host-bound"), None);

    let working = trace(&scratch, "work");
    assert_eq!(finding(&working, "host-asleep"), None);
    // On a crowded machine, waiting for a core can outweigh the work.
    if finding(&working, "machine-busy").is_none() {
        assert_placed(&working, "host-bound", "work");
    }
}

#[test]
fn a_wait_for_a_thread_that_makes_no_call_leads_to_that_threads_line() {
    let report = trace(&with_causes(), "producer");
    let found = finding(&report, "host-asleep").unwrap();
    let place = format!("host_causes.c:{}", line_of("host_causes.c", "produce"));
    let is_refused = report["notes"].to_string().contains("cannot be sampled");
    assert!(found["evidence"].as_str().unwrap().contains(&place) || is_refused, "{found:#}");
}

#[test]
fn page_faults_are_billed_to_what_makes_the_memory_fresh() {
    let scratch = with_causes();
    let kept = trace(&scratch, "kept");
    assert_eq!(finding(&kept, "page-faults"), None);
    if kept["host"]["threads"][0]["page_faults"].is_null() {
        // Some sandboxes count none.
        return;
    }
    assert_placed(&trace(&scratch, "fresh"), "page-faults", "read");
    for (how, rule) in [("churn", "buffer-churn"), ("leak", "leak")] {
        let report = trace(&scratch, how);
        assert_placed(&report, rule, "create");
        let found = finding(&report, rule).unwrap();
        assert!(found["evidence"].as_str().unwrap().contains("page faults a frame"), "{found:#}");
    }
}

/// Programs that spin on one core until they are dropped.
struct Crowd {
    core: String,
    spinners: Vec<Child>,
}

impl Crowd {
    fn new() -> Self {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
        let core = allowed.trim().split([',', '-']).next().unwrap().to_owned();
        let spin = |_| Command::new("taskset").args(["-c", &core, "sh", "-c", "while :; do :; done"]).spawn();
        Self { spinners: (0..2).map(spin).collect::<Result<_, _>>().unwrap(), core }
    }

    /// Runs clscope on that core too, and returns its report.
    fn beside(&self, scratch: &Scratch, arguments: &str) -> Value {
        let mut command = scratch.command("taskset");
        command.args(["-c", &self.core, CLSCOPE]).args(arguments.split_whitespace()).succeeds();
        scratch.json("r.json")
    }
}

impl Drop for Crowd {
    fn drop(&mut self) {
        for spinner in &mut self.spinners {
            spinner.kill().and_then(|()| spinner.wait()).ok();
        }
    }
}

#[test]
fn a_busy_machine_is_named_in_a_trace_a_pipeline_and_an_experiment() {
    let scratch = with_causes();
    // This fills PoCL's cache, so that nothing is compiled on the crowded core.
    let pipeline = format!("run --device {POCL} --ops gaussian --preload 2 --json r.json --frames");
    scratch.clscope(&format!("{pipeline} 2")).succeeds();
    let host = &trace(&scratch, "work")["host"];
    let is_known = host["machine"].is_object() && host["waiting_ms"].is_number();

    let crowd = Crowd::new();
    for arguments in ["trace --json r.json -- ./causes work", &format!("{pipeline} 100")] {
        let report = crowd.beside(&scratch, arguments);
        assert_eq!(finding(&report, "machine-busy").is_some(), is_known, "{:#}", report["findings"]);
    }
    let experiment = crowd.beside(&scratch, "whatif --runs 1 --json r.json -- ./causes");
    assert_eq!(
        experiment["remarks"].to_string().contains("The machine was busy"),
        is_known,
        "{experiment:#}"
    );
}
