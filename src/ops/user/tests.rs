//! What the binder makes of signatures, without a device.

use super::*;
use crate::ops::Chain;

/// The table as `key=value` words, with `?` for an open question.
fn bound(text: &str, parameters: &str) -> Result<String, KernelError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("k.cl");
    std::fs::write(&path, text).unwrap();
    let Chain(ops) = format!("kernel:file=\"{}\":{parameters}", path.display()).parse().unwrap();
    let table = Table::read(&ops[0], &Source::read(&ops[0])?)?;
    let rows = table
        .arguments
        .iter()
        .chain(&table.settings)
        .filter(|row| !["out-size", "options", "fill"].contains(&&*row.key));
    let word = |row: &Row| {
        format!("{}={}", row.key, if matches!(row.origin, Origin::Unclear(_)) { "?" } else { &row.value })
    };
    Ok(itertools::join(rows.map(word), " "))
}

#[test]
fn what_the_code_does_counts_for_more_than_names() {
    let swapped = "kernel void k(global uchar *in, global uchar *out, int n) { int i = get_global_id(0); if (i < n) in[i] = out[i]; }";
    assert_eq!(
        bound(swapped, "").unwrap(),
        "in=output out=input n=width*height in-format=gray out-format=gray global=width*height local=auto"
    );
}

#[test]
fn macros_conditions_and_typedefs_shape_the_signature() {
    let text = "#define IN __global const T *\ntypedef unsigned int u32;\n// kernel void old(int a) {}\n\
        kernel __attribute__((reqd_work_group_size(2 * S, S, 1))) void k(IN a, global T *b, u32 srcPitch,\n\
        #if defined(MASK) && S > 2\n int name,\n#else\n float other,\n#endif\n int2 size) { b[get_global_id(0) + get_global_id(1)] = *a; }";
    assert_eq!(
        bound(text, "options=-D T=float4 -DMASK -DS=4").unwrap(),
        "a=input b=output srcPitch=step/16 arg.name=1 size=width, height in-format=float4 out-format=float4 global=width x height local=8x4"
    );
}

#[test]
fn what_is_unclear_is_asked() {
    for (text, open) in [
        ("kernel void k(global uchar *a, global uchar *b) { f(a, b, get_global_id(0)); }", "a=? b=?"),
        (
            "kernel void k(global uchar *src, global uchar *dst, int p, int q) { dst[get_global_id(1) * p + get_global_id(0)] = q; }",
            "p=? q=?",
        ),
        (
            "kernel void k(global const short *src, global uchar *dst) { dst[get_global_id(0)] = 0; }",
            "in-format=?",
        ),
        (
            "kernel void k(global uchar *src, global uchar *dst, constant float *mask) { dst[get_global_id(0)] = 0; }",
            "mask=?",
        ),
        (
            "kernel void k(global uchar *src, global uchar *dst, int w, int h) { int y = get_global_id(0); if (y < h) dst[y] = 0; }",
            "global=?",
        ),
        (
            "kernel void k(global uchar *src, global uchar *dst) { local int t[64]; dst[get_global_id(0)] = 0; }",
            "local=?",
        ),
    ] {
        let table = bound(text, "").unwrap();
        assert!(table.contains(open), "{text}\n{table}");
    }
}

#[test]
fn a_signature_that_cannot_be_used_is_named_with_its_line() {
    for (text, expected) in [
        ("\nkernel void k(global uchar *a,\n Params p) {}", "k.cl:3: error: `p` has the type `Params`"),
        ("kernel void k(uchar *a) {}", "needs an address space"),
        ("kernel void a() {} kernel void b() {}", "the kernels a, b: choose one"),
        ("void f() {}", "has no kernel"),
    ] {
        let message = bound(text, "").unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

/// Files are read while they are half written.
#[test]
fn no_part_of_an_example_upsets_the_reader() {
    for (_, text) in EXAMPLES {
        assert!(!bound(text, "").unwrap().contains('?'));
        for cut in (0..text.len()).step_by(3) {
            for part in [&text[..cut], &text[cut..]] {
                assert!(bound(part, "").map_or_else(
                    |error| error.to_string().contains("k.cl"),
                    |table| table.contains("global=")
                ));
            }
        }
    }
}

#[test]
fn a_macro_is_replaced_and_the_other_options_stay() {
    assert_eq!(with_define("-w -D N=2 -I \"a b\" -DM", "N", "4"), "-w -DN=4 -DM -I \"a b\"");
}

#[test]
fn a_copy_of_a_built_in_op_makes_the_same_launch() {
    use crate::ops::plan::{Arg, LocalSize, Target};
    use crate::ops::{KINDS, resolve};
    use crate::picture::{Format, Layout};

    let folder = tempfile::tempdir().unwrap();
    let (path, mut copied) = (folder.path().join("copy.cl"), Vec::new());
    for (kind, is_gpu, format) in
        itertools::iproduct!(KINDS, [false, true], [Format::Gray, Format::Rgb, Format::Yuyv])
    {
        let Ok(text) = copy_of_built_in(&OpSpec::new(kind), format, is_gpu) else { continue };
        std::fs::write(&path, text).unwrap();
        let launch = |chain: String| {
            let stage = resolve(&chain.parse().unwrap(), Layout::new(format, 646, 479).unwrap(), false)
                .unwrap()
                .pop()
                .unwrap();
            let plan = stage
                .plan(&Target { is_gpu, max_work_group: 1, max_sides: [1, 1], local: LocalSize::Driver })
                .unwrap();
            let launch = plan.launches().next().unwrap();
            let bytes = |arg: &Arg| match *arg {
                Arg::Int(value) => Ok(value.to_ne_bytes().to_vec()),
                Arg::Float(value) => Ok(value.to_ne_bytes().to_vec()),
                Arg::Value(n) => Ok(plan.values[n].clone()),
                other => Err(other),
            };
            (
                stage.input,
                stage.output,
                launch.shape,
                launch.args.iter().map(bytes).collect::<Vec<_>>(),
                plan.constants.clone(),
            )
        };
        assert_eq!(
            launch(format!("kernel:file=\"{}\"", path.display())),
            launch(kind.name.into()),
            "{} on {format}",
            kind.name
        );
        copied.push(kind.name);
    }
    assert!(
        ["yuv", "gray", "gaussian", "dilate", "edge-weights"].iter().all(|name| copied.contains(name)),
        "{copied:?}"
    );
}

#[test]
fn a_log_that_ignores_line_directives_gets_the_files_own_lines() {
    let program = "#line 1 \"k.cl\"\n#line 1 \"k.h\"\n\nbad\n\n#line 1 \"k.cl\"\n\nworse\n";
    let log = "<kernel>:4:18: error: a\n  ^\n<kernel>:8:1: error: b";
    assert_eq!(with_places(log, program), "k.h:2:18: error: a\n  ^\nk.cl:2:1: error: b");
}
