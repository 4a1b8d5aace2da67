//! Each switch does what it says, and none changes the picture.

use crate::support::*;

const CHAIN: &str = "--source scene:96x64:yuyv --ops gray,gaussian:size=5,dilate:shape=ellipse:size=5";

/// The frames, and the calls.
fn run(arguments: &str) -> (Vec<Row>, Vec<Row>) {
    let scratch = Scratch::new();
    scratch
        .clscope(&format!("run --device {POCL} {CHAIN} --csv f.csv --events-csv e.csv {arguments}"))
        .succeeds();
    let frames = scratch.csv("f.csv");
    assert_accounted(&frames);
    (frames, scratch.csv("e.csv"))
}

fn steady(frames: &[Row]) -> Vec<&Row> {
    let steady: Vec<_> = frames.iter().filter(|frame| frame.text("warm_up") == "0").collect();
    assert!(!steady.is_empty());
    steady
}

fn calls_in(events: &[Row], frame: &str, call: &str) -> usize {
    events.iter().filter(|event| (event.text("frame"), event.text("call")) == (frame, call)).count()
}

#[test]
fn naive_makes_everything_in_every_frame() {
    let (frames, events) = run("--strategy naive --frames 3");
    assert_eq!(frames.len(), 3);
    for frame in &frames {
        assert_eq!(frame.number("builds"), 4.0);
        assert!(frame.number("compile_ms") > 0.0);
        assert_eq!(frame.number("kernels_created"), frame.number("launches"));
        assert_eq!(calls_in(&events, frame.text("frame"), "clCreateContext"), 1);
        // YUYV and RGB go up, and then gray twice; RGB comes back, and then gray three times.
        assert_eq!(frame.number("download_bytes"), 96.0 * 64.0 * 6.0);
        assert!(frame.number("upload_bytes") >= 96.0 * 64.0 * 7.0);
    }
}

#[test]
fn opencv_makes_a_kernel_object_per_launch_and_builds_only_at_first() {
    let (frames, _) = run("--strategy opencv --frames 20");
    assert!(frames[0].number("builds") > 0.0);
    for frame in &frames[1..] {
        assert!(frame.number("launches") >= 4.0 && frame.number("buffers_created") >= 5.0);
        assert_eq!(
            ["kernels_created", "kernels_released"].map(|count| frame.number(count)),
            [frame.number("launches"); 2]
        );
        assert_eq!(["builds", "compile_ms", "syncs"].map(|count| frame.number(count)), [0.0, 0.0, 1.0]);
    }
}

#[test]
fn tuned_makes_nothing_after_warm_up_and_keeps_frames_in_flight() {
    for transfer in ["auto", "pinned"] {
        let (frames, events) = run(&format!("--frames 20 --preload 4 --set transfer={transfer}"));
        for frame in steady(&frames) {
            let counts = ["builds", "kernels_created", "buffers_created", "source_ms", "syncs"]
                .map(|count| frame.number(count));
            assert_eq!(counts, [0.0, 0.0, 0.0, 0.0, 1.0]);
            assert_eq!(frame.number("mapped_bytes") > 0.0, transfer == "auto");
            assert_eq!(frame.number("upload_bytes") > 0.0, transfer == "pinned");
        }
        let position = |frame, call| {
            events.iter().position(|event| (event.text("frame"), event.text("call")) == (frame, call))
        };
        assert!(
            position("11", "clEnqueueNDRangeKernel").unwrap() < position("10", "clWaitForEvents").unwrap()
        );
    }
}

#[test]
fn a_finished_frame_is_not_held_back_for_a_slow_source() {
    let (frames, events) = run("--frames 12 --paced");
    let start_of = |frame: &Row| {
        events
            .iter()
            .find(|event| event.text("frame") == frame.text("frame"))
            .unwrap()
            .number("host_start_ns")
    };
    let end_of = |frame: &Row| (frame.number("start_ms") + frame.number("wall_ms")) * 1e6;
    let waited: Vec<_> = frames.windows(2).filter(|pair| pair[1].number("idle_ms") > 0.0).collect();
    assert!(!waited.is_empty() && waited.iter().all(|pair| end_of(&pair[0]) <= start_of(&pair[1])));
}

#[test]
fn each_switch_changes_the_calls() {
    for (switch, call, count) in [
        ("context=per-frame", "clCreateContext", 1),
        ("program=per-frame", "clCreateProgramWithSource", 3),
        ("program=per-frame-binary", "clCreateProgramWithBinary", 3),
        ("residency=round-trip transfer=pageable", "clEnqueueReadBuffer", 4),
        ("sync=per-op", "clFinish", 3),
        ("sync=per-frame", "clWaitForEvents", 0),
        ("transfer=host-ptr", "clEnqueueMapBuffer", 2),
        ("transfer=pinned", "clEnqueueMapBuffer", 0),
    ] {
        let (_, events) = run(&format!("--frames 3 --set {switch}"));
        assert_eq!(calls_in(&events, "1", call), count, "{switch}");
    }
    for (local, expected) in [("1x1", "1x1"), ("driver", "")] {
        let (_, events) = run(&format!("--frames 1 --set local={local}"));
        let mut launches =
            events.iter().filter(|event| event.text("call") == "clEnqueueNDRangeKernel").peekable();
        assert!(launches.peek().is_some() && launches.all(|launch| launch.text("local_size") == expected));
    }
}

#[test]
fn compiling_at_the_first_launch_counts_as_compile() {
    let scratch = Scratch::new();
    let run = format!(
        "run --device {POCL} --source scene:64x64:gray --ops threshold --frames 2 --csv f.csv --events-csv \
         e.csv"
    );
    scratch.clscope(&run).args(["--set", "program=per-frame-cold", "sync=per-frame"]).succeeds();
    let events = scratch.csv("e.csv");
    for frame in scratch.csv("f.csv") {
        let builds = events.iter().filter(|event| {
            (event.text("frame"), event.text("call")) == (frame.text("frame"), "clBuildProgram")
        });
        let building_ms =
            builds.map(|build| build.number("host_end_ns") - build.number("host_start_ns")).sum::<f64>()
                / 1e6;
        assert!(building_ms > 0.0 && frame.number("compile_busy_ms") > building_ms + 1e-3, "{frame:?}");
    }
}

#[test]
fn a_damaged_or_stale_program_binary_is_built_again() {
    let scratch = Scratch::new();
    let run = format!(
        "run --device {POCL} --source scene:64x64:gray --ops threshold --frames 1 --events-csv e.csv"
    );
    let from_source = || {
        scratch.clscope(&run).args(["--set", "program=per-frame-binary"]).succeeds();
        calls_in(&scratch.csv("e.csv"), "0", "clCreateProgramWithSource")
    };
    assert_eq!([from_source(), from_source()], [1, 0]);
    let binary =
        std::fs::read_dir(scratch.path(".cache/clscope/programs")).unwrap().next().unwrap().unwrap().path();
    let bytes = std::fs::read(&binary).unwrap();
    // A checksum comes first, then six texts that the binary depends on, each ending in a zero.
    let whole = |body: &[u8]| [&crc32fast::hash(body).to_le_bytes(), body].concat();
    let key_bytes: usize = bytes[4..].split_inclusive(|&byte| byte == 0).take(6).map(<[u8]>::len).sum();
    let of_another_driver = whole(&[b"Another ", &bytes[4..]].concat());
    let refused_by_the_driver = whole(&[&bytes[4..][..key_bytes], &[b'?'; 999]].concat());
    for spoilt in [&bytes[..bytes.len() - 100], &[], &of_another_driver, &refused_by_the_driver] {
        std::fs::write(&binary, spoilt).unwrap();
        assert_eq!([from_source(), from_source()], [1, 0]);
    }
}

/// The last of several different frames, so that a buffer which is reused too early would show.
fn outputs_agree(pipeline: &str, variants: &[String]) {
    let scratch = Scratch::new();
    let output = |arguments: &str| {
        scratch.clscope(&format!("run {pipeline} --frames 8 --save-output out.npy {arguments}")).succeeds();
        scratch.read("out.npy")
    };
    let expected = output("--device reference");
    for variant in variants {
        assert!(
            output(&format!("--device {POCL} --set {variant}")) == expected,
            "{pipeline} differs with {variant}"
        );
    }
}

fn transfers_with(others: &[&str]) -> Vec<String> {
    let transfers = ["pageable", "pinned", "mapped", "host-ptr"];
    transfers
        .iter()
        .flat_map(|transfer| others.iter().map(move |other| format!("transfer={transfer} {other}")))
        .collect()
}

#[test]
fn the_picture_is_the_same_in_every_combination() {
    let lives = ["buffers=once", "buffers=per-call kernel=per-call"];
    let waits = ["sync=pipelined", "sync=per-frame", "sync=per-op", "residency=round-trip"];
    let others: Vec<_> = lives.iter().flat_map(|life| waits.map(|wait| format!("{life} {wait}"))).collect();
    outputs_agree(CHAIN, &transfers_with(&others.iter().map(String::as_str).collect::<Vec<_>>()));
}

#[test]
fn the_picture_is_the_same_when_things_are_rebuilt_or_preloaded() {
    let pipeline = "--source scene:96x64:rgb --ops gray --preload 5";
    outputs_agree(
        pipeline,
        &transfers_with(&["context=per-frame", "program=per-frame", "fuse=off", "buffers=per-call"]),
    );
}

#[test]
fn key_points_and_untouched_frames_come_back_whole() {
    let variants = transfers_with(&["sync=pipelined", "residency=round-trip"]);
    // Without suppression this is many more points than the first fetch expects.
    outputs_agree("--source scene:640x480:gray --ops fast:threshold=1:nms=off,null", &variants);
    outputs_agree("--source scene:33x17:rgb --ops null", &variants);
    outputs_agree("--source scene:33x17:rgb --ops= --preload 2", &variants);
}
