//! `clscope tune`: the sweep, what it remembers, and variants side by side.

use serde_json::Value;

use crate::own_kernels::with_body;
use crate::promises::{assert_documented, documented};
use crate::support::{Expect, POCL, Scratch};

fn tune(scratch: &Scratch, arguments: &str) -> (String, Value) {
    let text = scratch
        .clscope(&format!("tune --device {POCL} --source scene:64x48:gray --json t.json {arguments}"))
        .succeeds();
    (text, scratch.json("t.json"))
}

#[test]
fn the_best_size_is_remembered_until_the_kernel_changes() {
    // Any group but one that is 8 wide does thousands of times the work, for the same result.
    let body = "x; for (int n = get_local_size(0) == 8 ? 0 : 3000; n--;) ((volatile global uchar \
                *)dst)[y * width + x] = x";
    let scratch = with_body(body);
    let (text, found) = tune(&scratch, "--ops kernel:file=k.cl --sizes 4x4,8x2,driver,128x128");
    assert_eq!(found["best"]["local"], "8x2", "{text}");
    assert_documented("`tune` on an op", &[&found], &[]);
    assert!(found["trials"][3]["rejected"].as_str().unwrap().contains("does not fit"));
    let local = |scratch: &Scratch| {
        tune(scratch, "--ops kernel:file=k.cl --sizes 128x128").1["kernels"][0]["local"].to_string()
    };
    assert_eq!(local(&scratch), "[8,2]");
    scratch.write("k.cl", [&scratch.read("k.cl"), &b"// edited"[..]].concat());
    assert_eq!(local(&scratch), "[16,16]");
}

#[test]
#[cfg_attr(windows, ignore = "Wine hides a crash in the driver's threads")]
fn variants_that_change_the_output_or_crash_are_rejected() {
    let scratch = with_body(
        "MODE == 2 ? dst[y * width + x] : 9; if (MODE == 3) ((volatile global uchar *)(ulong)width)[x] = 1",
    );
    let (text, found) = tune(&scratch, "--ops kernel:file=k.cl:options=-DMODE=1 -D MODE=2,3,4 --sizes 8x8");
    let rejected = |n: usize| found["trials"][n]["rejected"].as_str();
    assert_eq!((rejected(0), rejected(2)), (Some("it changes the output"), None), "{text}");
    assert!(rejected(1).unwrap().contains("worker process"));
}

#[test]
fn variants_show_their_differences_and_unwritten_pixels() {
    let scratch = with_body("x == 5 && y == 7 ? LEVEL : 0");
    let ops = "--ops kernel:file=k.cl:options=-DLEVEL=10";
    let (text, found) =
        tune(&scratch, &format!("{ops} --against options=-DLEVEL=52:global=64x32 --save-difference d.png"));
    assert!(
        text.contains("The largest error is 42, at x 5, y 7") && text.contains("x 0 to 63 and y 32 to 47"),
        "{text}"
    );
    assert_eq!([0, 1].map(|n| found["variants"][n]["unwritten_pixels"].as_u64()), [Some(0), Some(1_024)]);
    assert!(found["copy_gb_s"].is_f64() && found["variants"][0]["kernels"][0]["group_multiple"].is_u64());
    assert_documented("`tune --against`", &[&found], &documented("`tune` on an op", 1));
    let picture = image::open(scratch.path("d.png")).unwrap().into_rgb8();
    let lit: Vec<_> =
        picture.enumerate_pixels().filter(|(.., pixel)| pixel.0 != [0; 3]).map(|(x, y, _)| (x, y)).collect();
    assert_eq!(lit, [(5, 7)]);
}

#[test]
fn built_in_ops_are_tuned_too_and_mistakes_are_named() {
    let scratch = Scratch::new();
    let found = tune(&scratch, "--ops edge-weights --sizes 1x1").1;
    assert!(found["trials"][0]["kernel_ms"].is_f64() && found["unwritten_pixels"].is_null());
    for (arguments, expected) in [
        ("--ops box -D A=1,2", "built in"),
        ("--ops box -D A", "ROWS=1,2,4"),
        ("--ops box --op 2", "has 1 op"),
        ("--ops box --against box,box", "not one op"),
        ("--ops box,gray --source scene:8x8:gray", "launches no kernel"),
    ] {
        scratch.clscope(&format!("tune --device {POCL} {arguments}")).fails_with(&[expected]);
    }
}
