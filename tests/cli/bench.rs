//! `clscope bench`

use crate::promises::assert_documented;
use crate::support::{Expect, POCL, Scratch};

#[test]
fn a_given_chain_is_timed_op_by_op_and_as_a_whole() {
    let scratch = Scratch::new();
    let arguments =
        format!("bench --source scene:64x48:yuyv --ops gray,gray,gaussian --device {POCL} --batch-ms 1");
    let printed = scratch.clscope(&arguments).args(["--json", "bench.json"]).succeeds();
    assert!(
        printed.contains("Per frame: yuv+gray, gaussian") && printed.contains("without OpenCL"),
        "{printed}"
    );
    let report = scratch.json("bench.json");
    assert_documented("`bench`", &[&report], &[]);
    let ops = report["ops"].as_array().unwrap();
    let described: Vec<_> =
        ops.iter().map(|op| (op["op"].as_str().unwrap(), op["bytes"].as_u64().unwrap())).collect();
    assert_eq!(described, [("yuv", 64 * 48 * 5), ("gray", 64 * 48 * 4), ("gaussian", 64 * 48 * 2)]);
    for op in ops {
        let time = |name: &str| op[name].as_f64().unwrap();
        assert!(
            time("device_us") < time("wall_us") && time("copy_us") > 0.0 && time("reference_us") > 0.0,
            "{op}"
        );
    }
    assert_eq!(report["limits"]["bytes"], 64 * 48 * 2);
    for name in ["preloaded_us", "copied_us", "unfused_us", "reference_us", "recording_percent"] {
        assert!(report["chain"][name].is_f64(), "{name}");
    }
}

#[test]
fn the_reference_alone_has_no_device_times() {
    let printed = Scratch::new()
        .clscope("bench --source scene:16x16 --device reference --batch-ms 1 --json -")
        .succeeds();
    let report: serde_json::Value = serde_json::from_str(&printed).unwrap();
    let ops = report["ops"].as_array().unwrap();
    assert!(ops.len() >= 20 && ops.iter().all(|op| op["device_us"].is_null() && op["reference_us"].is_f64()));
}

#[test]
fn a_users_kernel_is_timed_without_a_reference() {
    let scratch = crate::own_kernels::with_body("7");
    let arguments =
        format!("bench --source scene:64x48 --ops gray,kernel:file=k.cl --device {POCL} --batch-ms 1");
    scratch.clscope(&arguments).args(["--json", "bench.json"]).succeeds();
    let report = scratch.json("bench.json");
    let [gray, own] = [0, 1].map(|index| &report["ops"][index]);
    assert!(gray["reference_us"].is_f64() && report["chain"]["reference_us"].is_null(), "{report}");
    assert!(own["op"] == "kernel:file=k.cl" && own["device_us"].is_f64() && own["reference_us"].is_null());
}
