//! The output formats, as promised.

use std::process::Stdio;

use crate::promises::{assert_documented, documented};
use crate::support::*;

const SMALL: &str = "--source scene:96x64 --ops gray,threshold";
const EXPORTS: &str = "--csv f.csv --events-csv e.csv --json r.json --perfetto p.json";

fn recorded() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .clscope(&format!(
            "run --device {POCL} {SMALL} --strategy opencv --frames 12 --capture c.clscope {EXPORTS}"
        ))
        .succeeds();
    scratch
}

fn header(csv: &[u8]) -> String {
    String::from_utf8_lossy(csv).lines().next().unwrap().replace(',', " ")
}

#[test]
fn the_csv_files_have_the_promised_columns() {
    let scratch = recorded();
    assert!(header(&scratch.read("f.csv")).starts_with(
        "frame start_ms wall_ms latency_ms compile_ms objects_ms upload_ms kernel_ms download_ms sync_ms \
         api_ms idle_ms source_ms host_ms unknown_ms compile_busy_ms upload_busy_ms kernel_busy_ms \
         download_busy_ms blocked_ms hidden_ms builds kernels_created kernels_released buffers_created \
         launches syncs upload_bytes download_bytes mapped_bytes"
    ));
    assert!(header(&scratch.read("e.csv")).starts_with(
        "frame process thread queue call name site host_start_ns host_end_ns queued_ns submit_ns start_ns \
         end_ns bytes global_size local_size status"
    ));
    assert_eq!(header(&scratch.read("f.csv")), documented("Frame CSV", 0).join(" "));
    assert_eq!(header(&scratch.read("e.csv")), documented("Events CSV", 0).join(" "));
    let events = scratch.csv("e.csv");
    let launches: Vec<_> =
        events.iter().filter(|event| event.text("call") == "clEnqueueNDRangeKernel").collect();
    assert_eq!(launches.len(), 24);
    for launch in launches {
        let times = ["host_start_ns", "queued_ns", "submit_ns", "start_ns", "end_ns"]
            .map(|column| launch.number(column));
        assert!(times.is_sorted() && times[1] <= launch.number("host_end_ns"), "{launch:?}");
        assert!(["gray", "threshold"].contains(&launch.text("site")) && !launch.text("name").is_empty());
    }
}

#[test]
fn the_json_agrees_with_the_frames() {
    let scratch = recorded();
    let (report, frames) = (scratch.json("r.json"), scratch.csv("f.csv"));
    assert_eq!([&report["format"], &report["frames"], &report["lost_records"]], [1, 12, 0]);
    for (count, total) in report["totals"].as_object().unwrap() {
        assert_eq!(
            frames.iter().map(|frame| frame.number(count)).sum::<f64>(),
            total.as_f64().unwrap(),
            "{count}"
        );
    }
    let steady: Vec<_> = frames.iter().filter(|frame| frame.text("warm_up") == "0").collect();
    for (column, stats) in report["steady"].as_object().unwrap() {
        let mean = steady.iter().map(|frame| frame.number(column)).sum::<f64>() / steady.len() as f64;
        assert!((stats["mean"].as_f64().unwrap() - mean).abs() < 1e-5, "{column}");
    }
    let device_ms: Vec<_> =
        report["sites"].as_array().unwrap().iter().map(|site| site["device_ms"].as_f64().unwrap()).collect();
    assert!(device_ms.len() == 4 && device_ms.iter().rev().is_sorted());
}

#[test]
fn perfetto_gets_a_flow_from_each_enqueue_to_its_execution() {
    let scratch = recorded();
    let trace = scratch.json("p.json");
    let phase = |phase: &str| {
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == phase).count()
    };
    let commands = scratch.csv("e.csv").iter().filter(|event| !event.text("end_ns").is_empty()).count();
    assert_eq!([phase("s"), phase("f"), phase("C")], [commands, commands, 24]);
}

#[test]
fn a_capture_reports_what_its_run_did() {
    let scratch = recorded();
    let files = ["f.csv", "e.csv", "r.json", "p.json"];
    let live = files.map(|name| scratch.read(name));
    scratch.clscope(&format!("report c.clscope {EXPORTS} --capture copy.clscope")).succeeds();
    assert!(files.map(|name| scratch.read(name)) == live);
    assert!(scratch.read("copy.clscope") == scratch.read("c.clscope"));
}

#[test]
fn a_capture_can_go_through_a_pipe() {
    let scratch = Scratch::new();
    let mut run = scratch.clscope(&format!("run --device reference {SMALL} --capture -"));
    let mut run = run.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let report = scratch.clscope("report - --csv -").stdin(run.stdout.take().unwrap()).exits(0);
    assert!(run.wait().unwrap().success());
    let frames = rows(&report.stdout);
    assert_eq!(frames.len(), 300);
    assert_accounted(&frames);
    assert!(frames.iter().all(|frame| frame.number("kernel_ms") > 0.0 && frame.number("builds") == 0.0));
    assert!(String::from_utf8_lossy(&report.stderr).contains("300 frames"));
}

#[test]
fn one_frame_has_no_steady_statistics() {
    let json =
        Scratch::new().clscope(&format!("run --device reference {SMALL} --frames 1 --json -")).succeeds();
    assert!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["steady"].is_null());
}

#[test]
fn devices_are_listed_with_the_index_that_selects_them() {
    let scratch = Scratch::new();
    let devices: serde_json::Value =
        serde_json::from_str(&scratch.clscope("devices --json").succeeds()).unwrap();
    let pocl = devices
        .as_array()
        .unwrap()
        .iter()
        .find(|device| device["platform"] == "Portable Computing Language")
        .unwrap();
    assert_eq!(pocl["type"], "cpu");
    assert_documented("`devices`", &[&devices], &[]);
    scratch.clscope(&format!("run --device {} {SMALL} --frames 1 --json r.json", pocl["index"])).succeeds();
    assert_eq!(scratch.json("r.json")["device"], pocl["name"]);
}

#[test]
fn ops_are_listed_with_the_promised_fields() {
    let ops = serde_json::from_str(&Scratch::new().clscope("ops --json").succeeds()).unwrap();
    assert_documented("`ops`", &[&ops], &[]);
}

#[test]
fn no_output_replaces_an_input() {
    let scratch = Scratch::new();
    let inputs =
        [("k.cl", "kernel void k(global uchar *dst) {}"), ("p.toml", "ops = 'gray'"), ("in.png", "pixels")];
    for (name, text) in &inputs {
        scratch.write(name, text);
    }
    for arguments in [
        "run --ops kernel:file=k.cl --csv k.cl",
        "run --pipeline p.toml --json ./p.toml",
        "bench --source in.png --json in.png",
        "whatif --pipeline p.toml --json p.toml",
        "whatif --json p.toml -- cat p.toml",
        "tune --source in.png --against box --save-difference in.png",
    ] {
        scratch.clscope(arguments).fails_with(&["would be overwritten"]);
    }
    assert!(inputs.iter().all(|(name, text)| scratch.read(name) == text.as_bytes()));
}

#[test]
fn a_run_that_never_starts_leaves_an_earlier_capture() {
    let scratch = Scratch::new();
    scratch.write("old.clscope", "precious");
    scratch.write("notes.txt", "This is no capture.");
    for (arguments, status) in [
        ("run --capture old.clscope --source absent.mp4", 2),
        ("run --capture old.clscope --device nonesuch", 2),
        ("report --capture old.clscope notes.txt", 2),
        ("trace --capture old.clscope -- no-such-program", 125),
    ] {
        scratch.clscope(arguments).exits(status);
        assert_eq!(scratch.read("old.clscope"), b"precious", "{arguments}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "it needs bash")]
fn completions_and_the_desktop_entry_name_this_program() {
    let scratch = Scratch::new();
    scratch.write("completions", scratch.clscope("completions bash").succeeds());
    assert!(
        scratch
            .command("bash")
            .args(["-c", "source completions && complete -p clscope"])
            .succeeds()
            .contains("_clscope")
    );
    if cfg!(feature = "gui") {
        scratch.clscope("desktop-entry").succeeds();
        assert!(
            String::from_utf8(scratch.read(".data/applications/clscope.desktop")).unwrap().contains(CLSCOPE)
        );
        assert!(scratch.path(".data/icons/hicolor/scalable/apps/clscope.svg").is_file());
    }
}
