//! What people type: op chains, size expressions, fixes, and the files of kernels, pipelines and lifted launches.

use std::path::PathBuf;

use crate::lifted::{Lifted, MANIFEST_FILE};
use crate::ops::plan::{LocalSize, Target};
use crate::ops::{Chain, OpSpec, resolve, user};
use crate::picture::{Format, Layout};
use crate::pipeline_file::PipelineFile;
use crate::record::Fix;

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

/// After a form feed comes the header `a.h`, and after another `sub/b.h`.
fn carry_out_kernel(text: &[u8], settings: Vec<(String, String)>) {
    let mut texts = text.split(|&byte| byte == b'\x0c');
    let (folder, path) = file(texts.next().unwrap_or_default());
    std::fs::create_dir(folder.path().join("sub")).expect("a temporary folder can be made");
    for (name, text) in ["a.h", "sub/b.h"].into_iter().zip(texts) {
        std::fs::write(folder.path().join(name), text).expect("a temporary file can be written");
    }
    let params = [vec![("file".into(), path.display().to_string())], settings].concat();
    let op = OpSpec { name: user::NAME.into(), params, text: None }.with_text_read();
    if let Ok(source) = op.source() {
        assert!(source.text.len() as u64 <= user::MOST_SOURCE_BYTES);
        assert!(source.files.iter().all(|file| file.starts_with(folder.path())), "{:?}", source.files);
    }
    carry_out(&Chain(vec![op]));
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
    // With these an `#include` could read a file outside our folder. The zero bytes are those of UTF-16.
    let text = String::from_utf8_lossy(bytes).replace('\0', "");
    if !["\"/", "</", "../", "-I"].iter().any(|way_out| text.contains(way_out)) {
        carry_out_kernel(bytes, Vec::new());
    }
}

pub fn check_pipeline(bytes: &[u8]) {
    let (_folder, path) = file(bytes);
    if let Ok(pipeline) = PipelineFile::open(&path) {
        pipeline.save(&path).expect("what opens can be saved");
        assert_eq!(PipelineFile::open(&path).expect("what is saved opens"), pipeline, "saving changed it");
    }
}

/// The tracer's library reads each fix back from its text, and a zero ends that.
pub fn check_fix(bytes: &[u8]) {
    let Ok(fix) = String::from_utf8_lossy(bytes).parse::<Fix>() else { return };
    assert!(!fix.to_string().contains('\0'), "{fix:?}");
    assert_eq!(fix.to_string().parse().as_ref(), Ok(&fix), "printing changed it");
}

/// The bytes are a `launch.toml`. What opens must be safe to hand to a driver, which trusts its numbers.
pub fn check_launch(bytes: &[u8]) {
    let (folder, path) = file(bytes);
    let manifest_path = folder.path().join(MANIFEST_FILE);
    std::fs::rename(path, &manifest_path).expect("a temporary file can be renamed");
    let Ok(lifted) = Lifted::open(folder.path()) else { return };
    assert!(lifted.source_path().starts_with(folder.path()));
    let bytes = lifted.manifest.memory.iter().map(|memory| memory.bytes as u128);
    assert!(bytes.sum::<u128>() <= crate::tracer::lift_files::MOST_BYTES.into());
    let text = toml::to_string(&lifted.manifest).expect("what opens can be saved");
    std::fs::write(manifest_path, text).expect("a temporary file can be written");
    let again = Lifted::open(folder.path()).expect("what is saved opens");
    assert_eq!(format!("{:?}", again.manifest), format!("{:?}", lifted.manifest), "saving changed it");
}
