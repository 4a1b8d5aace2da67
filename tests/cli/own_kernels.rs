//! The user's own kernels: binding, files, and what is said about bad ones.

use crate::support::{Expect, POCL, Scratch};

/// Odd sides, which no work-group size divides.
const SCENE: &str = "scene:67x45:rgb";
const PIXELS: usize = 67 * 45;
pub const INVERT: &str =
    "kernel void invert(global const uchar *src, global uchar *dst, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    dst[y * width + x] = BODY;
}";

/// A folder whose `k.cl` is [`INVERT`] with this value for each pixel.
pub fn with_body(body: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("k.cl", INVERT.replace("BODY", body));
    scratch
}

fn run(scratch: &Scratch, more: &str, ops: &str) -> std::process::Command {
    let source = if more.contains("--source") { String::new() } else { format!("--source {SCENE}") };
    let mut command =
        scratch.clscope(&format!("run --device {POCL} --frames 2 --save-output out.npy {source} {more}"));
    command.args(["--ops", ops]);
    command
}

/// The bytes of the last result.
fn output(scratch: &Scratch, more: &str, ops: &str) -> Vec<u8> {
    run(scratch, more, ops).succeeds();
    let file = scratch.read("out.npy");
    file[10 + usize::from(u16::from_le_bytes([file[8], file[9]]))..].into()
}

fn inverted(scratch: &Scratch, ops: &str) -> Vec<u8> {
    output(scratch, "", ops).iter().map(|level| 255 - level).collect()
}

#[test]
fn kernels_in_many_styles_bind_with_no_help() {
    let scratch = Scratch::new();
    scratch.write("styles.cl", include_str!("../kernels/styles.cl"));
    let (gray, rgb) = (inverted(&scratch, "gray"), inverted(&scratch, "rgb"));
    assert_eq!((gray.len(), rgb.len()), (PIXELS, 3 * PIXELS));
    for (names, expected) in [
        ("opencv flat sizeless floats in_place constant_input", &gray),
        ("interleaved channels images integer_images tiled", &rgb),
    ] {
        for name in names.split(' ') {
            assert!(
                output(&scratch, "", &format!("kernel:file=styles.cl:name={name}")) == *expected,
                "{name}"
            );
        }
    }
    assert!(
        output(
            &scratch,
            "--strategy naive",
            "kernel:file=styles.cl:name=images:in-format=gray:out-format=gray"
        ) == gray
    );
    assert!(output(&scratch, "--strategy opencv", "kernel:file=styles.cl:name=tiled") == rgb);
}

#[test]
fn the_examples_agree_with_the_built_in_ops() {
    let scratch = Scratch::new();
    let example =
        |name: &str| format!("kernel:file=\"{}/assets/examples/{name}.cl\"", env!("CARGO_MANIFEST_DIR"));
    let gray = output(&scratch, "", "gray");
    assert!(output(&scratch, "", &(example("sharpen") + ":amount=0")) == gray);
    assert!(output(&scratch, "", &example("sharpen")) != gray);
    let near = |a: &[u8], b: &[u8]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.abs_diff(*b) <= 1);
    let raw = "--source scene:66x45:yuyv";
    assert!(near(&output(&scratch, raw, &example("yuyv_to_rgb")), &output(&scratch, raw, "yuv")));
    // The two treat the border differently.
    let inner = |picture: Vec<u8>| {
        picture.chunks(3 * 67).skip(2).take(41).flat_map(|row| row[6..195].to_vec()).collect::<Vec<_>>()
    };
    assert!(near(
        &inner(output(&scratch, "", &example("tiled_blur"))),
        &inner(output(&scratch, "", "gaussian:size=5"))
    ));
}

#[test]
fn sizes_values_and_includes_are_the_users_to_set() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("my headers")).unwrap();
    scratch.write(
        "my headers/level.h",
        "#pragma once\n#include \"level.h\"\nint level(int2 at) { return at.x + BASE * at.y; }\n",
    );
    scratch.write("k.cl", "#include <level.h>\n#include \"level.h\"\n\
        kernel void k(global uchar *dst, int dst_cols, constant short *lut, char2 shift) {\n\
        int2 at = (int2)(get_global_id(0), get_global_id(1)); dst[at.y * dst_cols + at.x] = level(at) + lut[2] + shift.y; }");
    let ops = r#"kernel:file=k.cl:dst=output:out-size=width/BASE x 2:options="-I ""my headers"" -D BASE=20":lut=1 2 103:shift=0 -3"#;
    assert_eq!(output(&scratch, "", ops), [100, 101, 102, 120, 121, 122]);
}

#[test]
fn files_work_as_people_save_and_name_them() {
    let scratch = Scratch::new();
    let expected = inverted(&scratch, "gray");
    let text = format!("// Größe\n#define A \\\n 255\n{}", INVERT.replace("BODY", "A - src[y * width + x]"));
    let utf16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [
        ("with space, comma=é.cl", format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes()),
        ("-wide 'one'.CL", utf16),
        ("from a web page.cl", text.replace(' ', "\u{a0}").into_bytes()),
        ("$latin;#.cl", text.chars().map(|c| c as u8).collect()),
    ] {
        scratch.write(name, bytes);
        assert!(output(&scratch, "", &format!("kernel:file=\"{name}\"")) == expected, "{name}");
    }
    std::fs::create_dir(scratch.path("project")).unwrap();
    scratch.write("project/k.cl", &text);
    scratch.write("project/p.toml", format!("source = '{SCENE}'\nops = 'kernel:file=k.cl:local=8x8'"));
    scratch
        .clscope(&format!("run --device {POCL} --frames 2 --pipeline project/p.toml --save-output p.npy"))
        .succeeds();
    assert!(scratch.read("p.npy").ends_with(&expected));
}

#[test]
#[cfg_attr(windows, ignore = "the home folder cannot be redirected there")]
fn defaults_in_comments_work_as_people_type_them() {
    let scratch = Scratch::new();
    let kernel = INVERT.replace("int height", "int height, int level").replace("BODY", "level");
    for comment in
        ["//clscope:level=7", "/* CLScope: level = 7 */", "// clscope: level=7 // dim\n// clscope: Local=4X4"]
    {
        scratch.write("k.cl", format!("{comment}\n{kernel}"));
        assert!(output(&scratch, "", "Kernel:File=k.cl:In-Format=GRAY") == [7; PIXELS], "{comment}");
    }
    scratch.write("k.cl", format!("// clscope: levle=7\n{kernel}"));
    let said = run(&scratch, "", "kernel:file=~/k.cl").env("HOME", scratch.path("")).succeeds();
    let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(said.contains("sets `levle`, which is ignored") && said.contains("height, level"), "{said}");
}

#[test]
fn mistakes_get_their_real_cause() {
    let scratch = with_body("255");
    scratch.write("styles.cl", include_str!("../kernels/styles.cl"));
    scratch.write("bad.h", "\nint f() { return missing; }\n");
    scratch.write("bad.cl", format!("#include \"bad.h\"\n{}", INVERT.replace("BODY", "absent")));
    scratch.write("huge.cl", " ".repeat((1 << 20) + 1));
    scratch.write("binary.cl", [0x7f, 0x45, 0x4c, 0, 0]);
    let long = format!("k.cl:global={}1", "1+".repeat(200));
    for (op, parts) in [
        ("bad.cl", &["bad.h:2:", "bad.cl:5:", "absent"][..]),
        ("none.cl", &["cannot read", "none.cl"]),
        ("huge.cl", &["limit of 1024 KiB"]),
        ("binary.cl", &["not a text file"]),
        ("styles.cl", &["opencv, flat", "name="]),
        ("k.cl:widht=3", &["no argument or setting `widht`", "width"]),
        ("k.cl:width=1.5", &["`int width`", "whole numbers"]),
        ("k.cl:width=input", &["global or constant pointer"]),
        ("k.cl:src=output:dst=input", &["swapped"]),
        ("k.cl:in-format=yuyv", &["reads raw yuyv", "scene:640x480:yuyv"]),
        ("k.cl:local=128x128", &["128x128 does not fit", "at most"]),
        ("k.cl:global=width*width*width*width*width*width", &["must hold from 1"]),
        (&long, &["limit of 256"]),
        ("styles.cl:name=sizeless:local=8x8", &["does not divide the 67x45", "no bounds check"]),
        ("styles.cl:name=tiled:tile=100000000", &["400 MB of local memory"]),
    ] {
        run(&scratch, "", &format!("kernel:file={op}")).fails_with(parts);
    }
    run(&scratch, "", "gray,resize:width=8192:height=8192,kernel:file=styles.cl:name=constant_input")
        .fails_with(&["frame` is 67108864 bytes", "constant memory"]);
    scratch
        .clscope("run --device reference --ops kernel:file=k.cl")
        .fails_with(&["CPU reference cannot run"]);
}

#[test]
#[cfg_attr(windows, ignore = "Wine hides a crash in the driver's threads")]
fn a_kernel_that_crashes_or_never_ends_is_named() {
    run(&with_body("0; ((volatile global uchar *)(ulong)width)[x] = 1"), "", "kernel:file=k.cl")
        .fails_with(&["worker process", "kernel:file=k.cl"]);
    let endless = with_body("0; while (width) ((volatile global uchar *)dst)[x]++");
    run(&endless, "--timeout 3", "kernel:file=k.cl").fails_with(&["--timeout", "kernel:file=k.cl"]);
}

#[test]
#[cfg_attr(windows, ignore = "under Wine, the driver prints past Windows")]
fn printf_is_shown_and_leaves_the_records_whole() {
    let scratch = with_body(r#"0; if (x + y == 0) printf("R\x01 width %d\n", width)"#);
    let printed = run(&scratch, "--csv -", "kernel:file=k.cl").exits(0);
    assert_eq!(String::from_utf8_lossy(&printed.stderr).matches("width 67").count(), 2);
    assert_eq!(crate::support::rows(&printed.stdout).len(), 2);
}
