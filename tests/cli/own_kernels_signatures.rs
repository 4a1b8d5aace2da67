//! Kernels whose signatures only a compiler can tell, and what `tune` says of their bindings.

use crate::support::*;

const RUN: &str = "--device portable --source scene:64x48:gray";
const COPY: &str =
    "int x = get_global_id(0), y = get_global_id(1); if (x < width && y < height) dst[y * width + x]";

fn output_of(kernel: &str, parameters: &str) -> Vec<u8> {
    let scratch = Scratch::new();
    scratch.write("k.cl", kernel);
    scratch
        .clscope(&format!("run {RUN} --frames 1 --save-output out.npy --ops kernel:file=k.cl{parameters}"))
        .succeeds();
    scratch.read("out.npy")
}

#[test]
fn the_driver_settles_conditions_macros_and_types() {
    let plain = output_of(
        &format!(
            "kernel void k(global const uchar *src, global uchar *dst, int width, int height) {{ {COPY} = src[y * width + x]; }}"
        ),
        "",
    );
    for head in [
        "#define FLAGS 3\n#if FLAGS & 1\n#define GAIN float\n#else\n#define GAIN int\n#endif\n#define IN global const uchar *",
        "#ifdef __OPENCL_VERSION__\ntypedef float GAIN;\n#else\ntypedef int GAIN;\n#endif\ntypedef global const uchar *IN;",
        "#define JOIN(a, b) a##b\n#define GAIN JOIN(flo, at)\ntypedef unsigned char pixel;\n#define IN global const pixel *",
    ] {
        let kernel = format!(
            "{head}\nkernel void k(IN src, global uchar *dst, int width, int height, GAIN gain) {{ {COPY} = src[y * width + x] * gain; }}"
        );
        assert!(output_of(&kernel, ":gain=1") == plain, "{head}");
    }
    let prefixed = "kernel void k(global const uchar *a, int a_step, int a_offset, global uchar *b, int b_step, int b_offset, int b_rows, int b_cols) {
        int x = get_global_id(0), y = get_global_id(1);
        if (x < b_cols && y < b_rows) b[y * b_step + x + b_offset] = a[y * a_step + x + a_offset];
    }";
    assert!(output_of(prefixed, "") == plain);
}

#[test]
fn a_compile_error_comes_before_any_question() {
    let scratch = Scratch::new();
    scratch.write(
        "k.cl",
        "#if 1\n#endif\nkernel void k(global const uchar *a, global uchar *b) { b[0] = undeclared; }",
    );
    scratch.clscope(&format!("run {RUN} --ops kernel:file=k.cl")).fails_with(&["k.cl:3", "undeclared"]);
}

#[test]
fn tune_shows_the_bindings_and_remembers_nothing_of_a_blank_output() {
    let scratch = Scratch::new();
    for (statement, doubt) in [("= src[y * width + x] * (level - 1)", "is constant"), ("", "never written")] {
        let signature =
            "kernel void k(global const uchar *src, global uchar *dst, int width, int height, int level)";
        scratch.write("k.cl", format!("{signature} {{ {COPY} {statement}; }}"));
        let said = scratch
            .clscope(&format!("tune {RUN} --set local=1x1 --sizes 16x16 --ops kernel:file=k.cl"))
            .succeeds();
        assert!(
            ["src=input", "`level` of the kernel `k` was not given", doubt]
                .iter()
                .all(|part| said.contains(part)),
            "{said}"
        );
        assert!(!scratch.path(".cache/clscope/tuned").exists());
    }
}

#[test]
fn tune_tries_other_sizes_for_a_kernel_whose_size_is_given() {
    let scratch = Scratch::new();
    let body = "local uchar tile[1024]; int x = get_global_id(0), y = get_global_id(1), n = get_local_id(1) * 32 + get_local_id(0);
        tile[n] = src[y * width + x]; barrier(CLK_LOCAL_MEM_FENCE); dst[y * width + x] = tile[n];";
    scratch.write(
        "k.cl",
        format!("kernel void k(global const uchar *src, global uchar *dst, int width) {{ {body} }}"),
    );
    scratch
        .clscope(&format!("tune {RUN} --sizes 8x8,16x4 --json t.json --ops kernel:file=k.cl:local=16x16"))
        .succeeds();
    let tuning = scratch.json("t.json");
    assert!(
        tuning["trials"].as_array().unwrap().iter().all(|trial| trial["kernel_ms"].is_number()),
        "{tuning:#}"
    );
}
