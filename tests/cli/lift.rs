//! Lifting launches out of programs.

use serde_json::Value;

use crate::promises::assert_documented;
use crate::support::*;
use crate::trace_support::{LIBRARY_SETTINGS, program};

fn with_lifting() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("lifting.c", "lifting", "-lOpenCL");
    std::fs::create_dir_all(scratch.path("headers/parts")).unwrap();
    scratch.write(
        "headers/parts/mix.h",
        "#pragma once\n#include \"../mix.h\"\nint mixed(int a, int b) { return a % b + MORE; }\n",
    );
    scratch.write("headers/mix.h", "#define MORE (EXTRA + 1)\n");
    scratch
}

fn replay(scratch: &Scratch, folder: &str) -> Value {
    scratch.clscope(&format!("replay {folder} --json replay.json")).succeeds();
    scratch.json("replay.json")
}

fn manifest(scratch: &Scratch, folder: &str) -> String {
    String::from_utf8(scratch.read(&format!("{folder}/launch.toml"))).unwrap()
}

#[test]
fn every_kind_of_argument_replays_to_the_same_bytes_and_the_program_is_unharmed() {
    let scratch = with_lifting();
    for (case, memory_objects) in [("shapes", 2), ("images", 2), ("shared", 1)] {
        scratch.command("./lifting").arg(case).succeeds();
        let untraced = scratch.read("result.bin");
        scratch.write("result.bin", "");
        let said = scratch.clscope(&format!("lift --to {case} -- ./lifting {case}")).succeeds();
        assert!(said.contains("lifting.c:") && said.contains("your pixels"), "{said}");
        assert!(scratch.read("result.bin") == untraced, "{case}");
        assert_eq!(manifest(&scratch, case).matches("[[memory]]").count(), memory_objects, "{case}");
    }
    std::fs::remove_dir_all(scratch.path("headers")).unwrap();
    for case in ["shapes", "images", "shared"] {
        std::fs::rename(scratch.path(case), scratch.path("moved")).unwrap();
        assert_eq!(replay(&scratch, "moved")["output"], "same", "{case}");
        std::fs::remove_dir_all(scratch.path("moved")).unwrap();
    }
}

#[test]
fn a_chosen_launch_has_its_values_and_opens_in_numpy() {
    let scratch = with_lifting();
    let said = scratch.clscope("lift --kernel work --launch 3 --to third -- ./lifting plain").succeeds();
    assert!(said.lines().any(|line| line.split_whitespace().eq(["2", "int", "step", "3"])), "{said}");
    let check = "import numpy as n; a = n.load('third/0-from-before.npy'); b = n.load('third/1-to-after.npy'); \
                 assert b.dtype == n.int32 and (b[:4096] == a[:4096] * 3 + 3).all()";
    scratch.command(python()).args(["-c", check]).succeeds();

    scratch.trace("", &[&"./lifting", &"plain"]).succeeds();
    let arguments = serde_json::json!([{ "index": 2, "name": "step", "value": "1", "varies": true }]);
    assert_eq!(scratch.traced()["kernels"][0]["arguments"], arguments);
}

#[test]
fn what_cannot_be_lifted_is_refused_by_name() {
    let scratch = with_lifting();
    for (arguments, reason) in [
        ("-- ./lifting binary", "loaded as a binary"),
        ("-- ./lifting linked", "linked from parts"),
        ("-- ./lifting fine", "argument 0 is fine-grained"),
        ("-- ./lifting large", "1200 MiB, and the limit is 1024"),
        ("--kernel other -- ./lifting plain", "It launched `work`"),
        ("--launch 9 -- ./lifting plain", "ended before launch 9"),
        ("-- true", "launched no kernel"),
    ] {
        scratch.clscope(&format!("lift --to out {arguments}")).fails_with(&[reason]);
        assert!(!scratch.path("out").exists(), "{arguments}");
    }
    scratch.clscope("lift --to headers -- ./lifting plain").fails_with(&["not an empty folder"]);
}

#[test]
fn a_trial_that_crashes_hangs_or_writes_nothing_ends_only_itself() {
    let scratch = with_lifting();
    scratch.clscope("lift --to out -- ./lifting fragile").succeeds();
    assert!(!manifest(&scratch, "out").contains("after"), "its result is in place already");
    scratch.clscope("tune out --sizes 32,64,128,256 --json t.json").succeeds();
    let tuning = scratch.json("t.json");
    assert_documented("`tune` on a lifted launch", &[&tuning], &[]);
    let of =
        |size: &str| tuning["candidates"].as_array().unwrap().iter().find(|it| it["local"] == size).unwrap();
    assert_eq!([&of("32")["output"], &of("256")["output"]], ["differs", "same"]);
    assert!(
        of("64")["error"].to_string().contains("had not ended")
            && of("128")["error"].to_string().contains("worker")
    );
}

#[test]
fn an_edit_is_compared_and_then_measured_inside_the_program() {
    let scratch = with_lifting();
    scratch.clscope("lift --to out -- ./lifting shapes").succeeds();
    scratch.write("out/2-mix.h", "#define MORE 7\n");
    let said = scratch.clscope("replay out --json r.json").succeeds();
    assert!(said.contains("Your edit") && said.contains("--fix source:work="), "{said}");
    let report = scratch.json("r.json");
    assert_eq!([&report["output"], &report["edit"]["output"]], ["differs"; 2]);

    scratch
        .clscope("whatif --runs 1 --fix source:work=out/kernel.cl --json w.json -- ./lifting shapes")
        .succeeds();
    assert_eq!(scratch.json("w.json")["variants"][1]["output"], "differs");
    scratch.write("out/2-mix.h", "#define MORE nonsense\n");
    scratch.clscope("replay out").fails_with(&["mix.h:3", "nonsense"]);
}

#[test]
fn launches_of_real_libraries_replay_although_they_cache_binaries() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path(".cache")).unwrap();
    let python = python().display().to_string();
    let [opencv, pyopencl] =
        ["advice_opencv.py", "advice_pyopencl.py"].map(|name| program(name).display().to_string());
    let ffmpeg = "ffmpeg -v error -init_hw_device opencl=cl:,platform_name=Portable\\ Computing\\ Language -filter_hw_device cl -f lavfi \
                  -i testsrc=size=64x48:duration=0.2 -vf format=yuv420p,hwupload,avgblur_opencl,hwdownload,format=yuv420p -f null -";
    for (name, command) in [
        ("opencv", format!("'{python}' '{opencv}' plain")),
        ("pyopencl", format!("'{python}' '{pyopencl}' polling")),
        ("ffmpeg", ffmpeg.into()),
    ] {
        let mut lift = scratch.clscope(&format!("lift --to {name} -- sh -c"));
        lift.arg(command).envs(LIBRARY_SETTINGS).env("OPENCV_OPENCL_CACHE_ENABLE", "1").succeeds();
        scratch.clscope(&format!("tune {name} --sizes driver --json t.json")).succeeds();
        assert_eq!(scratch.json("t.json")["output"], "same", "{name}");
    }
}
