//! Other people's libraries: OpenCV from Python and C++, pyopencl and ffmpeg.
//!
//! The expected counts were taken with Intel's Intercept Layer, and for the motion detector with a loader layer.

use crate::promises::assert_documented;
use crate::support::{Expect, Scratch, python};
use crate::trace_support::{LIBRARY_SETTINGS, counts, line_of, loader_without_layers, program, site};

const VIDEO: &str = "/usr/share/doc/opencv-doc/examples/data/vtest.avi";

#[test]
fn opencv_gives_its_known_counts_through_both_loaders() {
    let scratch = Scratch::new();
    for (case, expected) in [
        ("dilate", [1, 1, 10, 10, 21]),
        ("blur_sweep", [10, 20, 20, 20, 30]),
        ("round_trip", [10, 3, 30, 30, 70]),
        ("fast", [10, 2, 40, 40, 30]),
    ] {
        for loader in [Default::default()]
            .into_iter()
            .chain(loader_without_layers())
            .map(|folder| folder.join("libOpenCL.so.1"))
        {
            let mut trace = scratch.trace("", &[&python(), &program("opencv_cases.py"), &case]);
            trace.env("OPENCV_OPENCL_RUNTIME", &loader).succeeds();
            assert_eq!(counts(&scratch.traced()), expected, "{case} through {loader:?}");
        }
    }
}

#[test]
fn a_motion_detector_has_its_frames_and_its_maps_on_the_right_lines() {
    let scratch = Scratch::new();
    assert_eq!(
        scratch.trace("", &[&python(), &program("opencv_motion.py"), &VIDEO]).succeeds(),
        "blobs 86\n"
    );
    let report = scratch.traced();
    assert_eq!(counts(&report), [30, 12, 310, 338, 636]);
    let line = |text| {
        std::fs::read_to_string(program("opencv_motion.py")).unwrap().lines().position(|it| it.contains(text))
    };
    let at = |function, text| site(&report, function, line(text).unwrap() as u64 + 1);
    for measure in ["cv2.contourArea", "cv2.boundingRect"] {
        let site = at(measure, measure);
        assert_eq!((&site["syncs"], &site["launches"]), (&site["calls"], &0.into()), "{measure}");
    }
    let crop = at("cv2.resize", "(32, 64)");
    assert_eq!((&crop["calls"], &crop["launches"]), (&86.into(), &64.into()));
    assert!(crop["mapped_bytes"].as_u64() > Some(0));
}

#[test]
fn optical_flow_has_its_device_time_and_the_next_line_waits_for_it() {
    let scratch = Scratch::new();
    scratch.trace("", &[&python(), &program("opencv_flow.py")]).succeeds();
    let report = scratch.traced();
    let flow = site(&report, "cv2.calcOpticalFlowFarneback", line_of("opencv_flow.py", "flow"));
    let mean = site(&report, "cv2.mean", line_of("opencv_flow.py", "mean"));
    assert_eq!((flow, &flow["calls"]), (&report["sites"][0], &8.into()));
    assert!(mean["blocked_for"].as_array().unwrap().iter().any(|cause| cause["line"] == flow["line"]));
}

#[test]
fn the_users_sitecustomize_and_profiler_still_work() {
    let scratch = Scratch::new();
    scratch.write("sitecustomize.py", "print('customized')");
    let script = "import cProfile, pickle, pstats, cv2, numpy as np
with cProfile.Profile() as profile:
    cv2.flip(cv2.UMat(np.ones((64, 64), np.uint8)), 0).get()
print([key[2] for key in pstats.Stats(profile).stats if 'flip' in key[2]], type(cv2.flip), len(cv2.flip.__doc__))
print(pickle.loads(pickle.dumps(cv2.flip)) is cv2.flip)
try: cv2.flip('no picture', 0)
except cv2.error as error: print(error)";
    scratch.write("app.py", script);
    let untraced =
        scratch.command(python()).arg("app.py").env("PYTHONPATH", ".").envs(LIBRARY_SETTINGS).succeeds();
    assert!(untraced.starts_with("customized\n['<flip>']"), "{untraced}");
    assert_eq!(scratch.trace("", &[&python(), &"app.py"]).env("PYTHONPATH", ".").succeeds(), untraced);
    assert_eq!(site(&scratch.traced(), "cv2.flip", 3)["launches"], 1);
}

#[test]
fn pyopencl_keeps_its_own_loader_and_has_its_lines() {
    let (scratch, name) = (Scratch::new(), "pyopencl_frames.py");
    let untraced = scratch.command(python()).arg(program(name)).envs(LIBRARY_SETTINGS).succeeds();
    assert_eq!(scratch.trace("--perfetto p.json", &[&python(), &program(name)]).succeeds(), untraced);
    let timeline = scratch.json("p.json");
    let slices = timeline["traceEvents"].as_array().unwrap().iter();
    assert_eq!(slices.filter(|slice| slice["name"] == "pyopencl.CommandQueue.finish").count(), 12);
    let report = scratch.traced();
    assert_eq!(counts(&report), [12, 1, 1, 12, 1]);
    for (function, comment, count, expected) in [
        ("pyopencl.Buffer", "buffer", "buffers_created", 1),
        ("pyopencl.enqueue_copy", "upload", "upload_bytes", 12 * 4 * 4096),
        ("pyopencl.enqueue_copy", "upload", "calls", 12),
        ("pyopencl.Kernel.__call__", "launch", "launches", 12),
        ("pyopencl.CommandQueue.finish", "finish", "syncs", 12),
    ] {
        assert_eq!(site(&report, function, line_of(name, comment))[count], expected, "{function}");
    }
}

#[test]
fn a_cpp_program_gets_opencvs_names_and_its_own_lines() {
    let scratch = Scratch::new();
    scratch.compile("blur.cpp", "blur", "-I/usr/include/opencv4 -lopencv_imgproc -lopencv_core");
    scratch.trace("", &[&"./blur"]).succeeds();
    let report = scratch.traced();
    assert_eq!(report["frames"], 8);
    for (function, comment) in [
        ("cv::Mat::copyTo", "upload"),
        ("cv::cvtColor", "convert"),
        ("cv::GaussianBlur", "blur"),
        ("cv::UMat::copyTo", "fetch"),
    ] {
        let site = site(&report, function, line_of("blur.cpp", comment));
        assert_eq!((&site["calls"], &site["caller"]), (&8.into(), &"process".into()), "{function}");
    }
}

#[test]
fn ffmpeg_gives_its_known_counts_through_both_loaders() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("pocl-only")).unwrap();
    std::fs::copy("/etc/OpenCL/vendors/pocl.icd", scratch.path("pocl-only/pocl.icd")).unwrap();
    let arguments = "-init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi -i testsrc2=160x120:d=1:r=30 \
        -vf format=yuv420p,hwupload,avgblur_opencl=3,sobel_opencl,hwdownload,format=yuv420p -f md5 -";
    let mut digests = Vec::new();
    for libraries in ["/nowhere".into()].into_iter().chain(loader_without_layers()) {
        let mut trace = scratch.trace("", &[&"ffmpeg"]);
        trace
            .args(arguments.split_whitespace())
            .env("LD_LIBRARY_PATH", libraries)
            .env("OCL_ICD_VENDORS", "pocl-only/");
        digests.push(trace.succeeds());
        assert_eq!(counts(&scratch.traced()), [30, 2, 3, 270, 12]);
    }
    let untraced = scratch
        .command("ffmpeg")
        .args(arguments.split_whitespace())
        .env("OCL_ICD_VENDORS", "pocl-only/")
        .succeeds();
    for digest in &digests {
        assert_eq!(*digest, untraced);
    }
}

#[test]
fn whatif_runs_each_variant_and_compares_lines() {
    let scratch = Scratch::new();
    let script = "import os, cv2, numpy as np
print(os.environ['OPENCV_OPENCL_DEVICE'], os.environ.get('MODE'), file=open('runs', 'a'))
assert os.environ.get('MODE') != 'broken'
for _ in range(12):
    cv2.flip(cv2.UMat(np.ones((64, 64), np.uint8)), 0).get()";
    scratch.write("app.py", script);
    let mut whatif = scratch.clscope("whatif --json w.json --runs 1 --env MODE=broken --");
    let said = whatif.arg(python()).arg("app.py").envs(LIBRARY_SETTINGS).succeeds();
    let row = |start: &str| {
        said.lines().find(|line| line.trim().starts_with(start)).unwrap_or_else(|| panic!("{said}"))
    };
    for variant in ["as it is", "OpenCL off", "buffer pool on", "cold caches", "warm caches"] {
        assert!(!row(variant).contains("unknown"), "{said}");
    }
    assert!(
        said.contains("app.py:5  cv2.flip") && row("No result for `MODE=broken`").contains("status 1"),
        "{said}"
    );
    let refusal = serde_json::json!({ "reason": "", "calls": 0 });
    assert_documented("`whatif` on a program", &[&scratch.json("w.json"), &refusal], &[]);
    let runs = String::from_utf8(scratch.read("runs")).unwrap();
    // Each has one more run, for its output. A variant that fails there gets no other.
    let timed = scratch.json("w.json")["variants"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "OpenCL off")
        .unwrap()["runs"]
        .clone();
    assert!(timed == runs.matches("disabled").count() - 1 && runs.matches("broken").count() == 1, "{runs}");

    scratch
        .clscope("whatif -- sh -c")
        .arg("echo it went wrong; exit 3")
        .fails_with(&["status 3", "it went wrong"]);
}
