//! What people type: op chains, size expressions, kernel files and pipeline files.

use std::path::PathBuf;

use crate::ops::plan::{LocalSize, Target};
use crate::ops::{Chain, OpSpec, resolve, user};
use crate::picture::{Format, Layout};
use crate::pipeline_file::PipelineFile;

/// The CPU reference runs on pictures up to this size.
const MOST_REFERENCE_BYTES: usize = 1 << 10;
const KERNEL: &str = "kernel void k(global const uchar *src, global uchar *dst, int width, int height, \
                      local int *tile) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) dst[y * width + x] = src[y * width + x];
}";

/// A file that holds `bytes`, and goes with the folder.
fn file(bytes: &[u8]) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    let path = folder.path().join("input");
    std::fs::write(&path, bytes).expect("a temporary file can be written");
    (folder, path)
}

/// Takes a chain as far as it goes without a device.
fn carry_out(chain: &Chain) {
    for (format, width, height, is_gpu, local) in [
        (Format::Yuyv, 6, 2, true, LocalSize::Auto),
        (Format::Gray, 1, 1, false, LocalSize::Driver),
        (Format::Rgb, 16_384, 16_383, true, LocalSize::Fixed([7, 3])),
    ] {
        let layout = Layout::new(format, width, height).expect("these layouts are valid");
        for stage in resolve(chain, layout, is_gpu).unwrap_or_default() {
            let Ok(plan) = stage.plan(&Target { is_gpu, max_work_group: 64, max_sides: [64, 4], local })
            else {
                continue;
            };
            for grid in plan.launches().map(|launch| launch.shape) {
                let fits = |axis: usize| grid.global[axis] % grid.local.map_or(1, |local| local[axis]) == 0;
                assert!(!grid.global.contains(&0) && fits(0) && fits(1), "{grid:?}");
            }
            let [input, output] = [stage.input, stage.output].map(|layout| layout.bytes());
            if plan.own.is_none() && input.max(output) <= MOST_REFERENCE_BYTES {
                stage.reference(&vec![0x5a; input], &mut vec![0; output]).expect("built-in ops have one");
            }
        }
    }
}

fn carry_out_kernel(text: &[u8], settings: Vec<(String, String)>) {
    let (_folder, path) = file(text);
    let params = [vec![("file".into(), path.display().to_string())], settings].concat();
    let op = OpSpec { name: user::NAME.into(), params, text: None };
    carry_out(&Chain(vec![op.with_text_read()]));
}

pub fn check_chain(bytes: &[u8]) {
    let Ok(chain) = String::from_utf8_lossy(bytes).parse::<Chain>() else { return };
    assert_eq!(chain.to_string().parse().as_ref(), Ok(&chain), "printing changed it");
    // A kernel op would read whichever file it names.
    if !chain.0.iter().any(OpSpec::is_kernel) {
        carry_out(&chain);
    }
}

/// Each line is the expression for one of a kernel's sizes.
pub fn check_sizes(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let sizes = ["global", "local", "out-size", "tile", "width"].into_iter().zip(text.lines());
    carry_out_kernel(KERNEL.as_bytes(), sizes.map(|(key, value)| (key.into(), value.into())).collect());
}

pub fn check_kernel(bytes: &[u8]) {
    // An `#include` would read whichever file it names. The zero bytes are those of UTF-16.
    if !String::from_utf8_lossy(bytes).replace('\0', "").contains("include") {
        carry_out_kernel(bytes, Vec::new());
    }
}

pub fn check_pipeline(bytes: &[u8]) {
    let (_folder, path) = file(bytes);
    if let Ok(pipeline) = PipelineFile::open(&path) {
        pipeline.save(&path).expect("what opens can be saved");
        PipelineFile::open(&path).expect("what is saved opens");
    }
}
