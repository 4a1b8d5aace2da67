//! The engine and the tracer on a driver with a board's limits, which `board.c` puts on PoCL.

use std::process::Command;

use crate::support::{Expect, POCL, Scratch};
use crate::trace_support::counts;

const CHAINS: [&str; 3] = [
    "--source scene:162x122:nv12 --ops equalize,median,dilate,canny,gaussian,fast",
    "--source scene:162x122:yuyv --ops bilateral,resize:width=99:height=77,sobel --set transfer=mapped",
    concat!(
        "--source scene:162x122:gray --ops kernel:file=",
        env!("CARGO_MANIFEST_DIR"),
        "/assets/examples/sharpen.cl"
    ),
];

fn board() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("board.c", "board.so", "-shared -fPIC");
    scratch
}

fn on<'a>(scratch: &Scratch, lacks: &str, command: &'a mut Command) -> &'a mut Command {
    command.env("OPENCL_LAYERS", scratch.path("board.so")).env("BOARD", lacks)
}

fn run(scratch: &Scratch, arguments: &str) -> Command {
    scratch
        .clscope(&format!("run --device {POCL} --frames 2 --save-output out.npy --json r.json {arguments}"))
}

#[test]
fn ops_give_the_same_picture_within_a_boards_limits() {
    let scratch = board();
    for chain in CHAINS {
        run(&scratch, chain).succeeds();
        let expected = scratch.read("out.npy");
        for lacks in ["registers", "sides long 1.2"] {
            on(&scratch, lacks, &mut run(&scratch, chain)).succeeds();
            assert!(scratch.read("out.npy") == expected, "{chain} without {lacks}");
            assert!(!scratch.json("r.json")["findings"].to_string().contains("api-error"));
        }
    }
    let bench = format!("bench --device {POCL} --source scene:64x48 --ops gray --batch-ms 1");
    on(&scratch, "registers sides", &mut scratch.clscope(&bench)).succeeds();
}

#[test]
fn what_a_board_cannot_run_is_refused_with_the_cause() {
    let scratch = board();
    let kernel =
        "(global const uchar *src, global uchar *dst) { long i = get_global_id(0); dst[i] = src[i]; }";
    scratch.write("wide.cl", format!("kernel void wide{kernel}"));
    scratch.write(
        "image.cl",
        "kernel void k(read_only image2d_t src, write_only image2d_t dst) { write_imagef(dst, (int2)(get_global_id(0), get_global_id(1)), (float4)(0)); }",
    );
    for (lacks, arguments, cause) in [
        ("registers", "--ops gray --set local=16x16", "at most 48 work-items"),
        ("sides", "--ops gray --set local=4x4", "at most 8 wide and 2 high"),
        ("long", "--ops kernel:file=wide.cl", "without 64-bit integers"),
        ("1.2", "--ops kernel:file=image.cl", "images need OpenCL 1.2"),
    ] {
        on(&scratch, lacks, &mut run(&scratch, &format!("--source scene:64x48 {arguments}")))
            .fails_with(&[cause]);
    }
}

#[test]
fn a_program_is_traced_on_a_driver_of_opencl_1_1() {
    let scratch = board();
    scratch.compile("frames.c", "frames", "-lOpenCL -pthread");
    let printed = on(&scratch, "1.2", &mut scratch.trace("", &[&"./frames"])).succeeds();
    assert_eq!((&*printed, counts(&scratch.traced())), ("result 20\n", [10, 1, 1, 20, 2]));
}

#[test]
fn a_driver_that_is_only_libopencl_so_is_found() {
    let scratch = Scratch::new();
    let real = scratch.command("cc").arg("-print-file-name=libOpenCL.so").succeeds();
    // A file that is no library hides the system's.
    scratch.write("libOpenCL.so.1", [0; 1_024]);
    std::os::unix::fs::symlink(real.trim(), scratch.path("libOpenCL.so")).unwrap();
    assert!(
        scratch.clscope("devices").env("LD_LIBRARY_PATH", scratch.path("")).succeeds().contains("Portable")
    );
}

#[test]
fn doctor_finds_a_driver_that_is_chosen_by_its_files_name() {
    let report = Scratch::new().clscope("doctor").env("OCL_ICD_VENDORS", "pocl.icd").succeeds();
    assert!(report.contains("/pocl.icd") && !report.contains("NOT FOUND"), "{report}");
}
