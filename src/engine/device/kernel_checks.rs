//! Runs every kernel under Oclgrind, a simulator that reports bad accesses and races.
//!
//! It takes both the CPU's and the GPU's form of each kernel, so the GPU's are tested without a GPU.

use std::process::Command;
use std::rc::Rc;
use std::sync::Arc;

use super::{DeviceCache, DevicePipeline};
use crate::engine::Strategy;
use crate::engine::cl::Devices;
use crate::engine::pipeline::{Pipeline, ReferencePipeline};
use crate::engine::recorder::{Recorder, SharedEncoder};
use crate::ops::{Chain, KINDS, OpSpec, resolve};
use crate::picture::{Format, Layout, Picture, key_points};
use crate::record::DeviceKind;

const DRIVER: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";

/// Besides each op as it is by default.
const CHAINS: [&str; 10] = [
    "gaussian:size=11:sigma=2",
    "box:size=4",
    "median:size=5",
    "dilate:shape=ellipse:size=5:anchor=3x3",
    "close:shape=cross:size=8:anchor=7x0:iterations=2",
    "sobel:dx=1",
    "canny:low=100:high=900",
    "fast:nms=false",
    "resize:width=9:height=31",
    "resize:width=50:height=3:filter=nearest",
];

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "Oclgrind is looked for where Debian puts it")]
fn oclgrind_finds_no_bad_access_or_race() {
    assert!(std::path::Path::new(DRIVER).exists(), "Oclgrind is missing: scripts/test installs it");
    let vendors = tempfile::tempdir().unwrap();
    std::fs::write(vendors.path().join("oclgrind.icd"), DRIVER).unwrap();
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["kernel_checks::kernels_equal_their_references", "--ignored", "--nocapture"])
        .env("OCL_ICD_VENDORS", vendors.path().join(""))
        .envs([("OCLGRIND_DATA_RACES", "1"), ("OCLGRIND_UNIFORM_WRITES", "1"), ("OCLGRIND_MAX_ERRORS", "3")])
        .output()
        .unwrap();
    let (printed, reports) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(
        reports.is_empty() && printed.contains("Oclgrind") && printed.contains("1 passed"),
        "{printed}{reports}"
    );
}

#[test]
#[ignore = "run by the test above, with Oclgrind as the only driver"]
fn kernels_equal_their_references() {
    let recorder = Rc::new(Recorder::new(SharedEncoder::default(), 0));
    // A default resize is too large to simulate, and `kernel` has no code of its own.
    let defaults = KINDS.iter().filter(|kind| !["yuv", "resize", "kernel"].contains(&kind.name));
    let chains =
        defaults.map(|kind| Chain(vec![OpSpec::new(kind)])).chain(CHAINS.map(|text| text.parse().unwrap()));
    let mut cases: Vec<_> =
        chains.flat_map(|chain| [(chain.clone(), Format::Gray), (chain, Format::Rgb)]).collect();
    for (text, format) in [
        ("yuv", Format::I420),
        ("yuv:variant=clamp", Format::Nv12),
        ("yuv:variant=saturate", Format::Uyvy),
        ("gray,threshold", Format::Yuyv),
    ] {
        cases.push((text.parse().unwrap(), format));
    }
    for kind in [DeviceKind::Cpu, DeviceKind::Gpu] {
        let mut device = Devices::find(&recorder).list.remove(0);
        Rc::get_mut(&mut device).unwrap().info.kind = kind;
        println!("{}", device.info.name);
        let cache = DeviceCache::new(&device);
        for (chain, format) in &cases {
            for (local, width, height) in [("auto", 53, 19), ("7x3", 37, 9), ("driver", 1, 1), ("1x1", 3, 8)]
            {
                let even = |side: u32| if format.is_yuv() { side.next_multiple_of(2) } else { side };
                let input = noise(Layout::new(*format, even(width), even(height)).unwrap());
                // Buffers of exactly the size asked for, so that one byte too far is reported.
                let mut strategy = Strategy::preset("opencv").unwrap();
                strategy.assign(&format!("local={local}")).unwrap();
                let stages = resolve(chain, input.layout, true).unwrap();
                let found = run(
                    DevicePipeline::new(&cache, strategy, input.layout, &stages, &[], None).unwrap(),
                    &input,
                );
                let expected = run(ReferencePipeline::new(&recorder, stages), &input);
                assert!(
                    agree(&found, &expected),
                    "{chain} on {} for a {kind:?} with local={local}",
                    input.layout
                );
            }
        }
    }
}

fn noise(layout: Layout) -> Arc<Picture> {
    let data = (0..layout.bytes() as u32).map(|at| crc32fast::hash(&at.wrapping_pow(3).to_le_bytes()) as u8);
    Arc::new(Picture { layout, data: data.collect() })
}

fn run(mut pipeline: impl Pipeline, input: &Arc<Picture>) -> Picture {
    let mut result = None;
    pipeline.submit(input).unwrap();
    pipeline.retire(&mut |view| result = Some(view.to_picture())).unwrap();
    result.unwrap()
}

fn agree(found: &Picture, expected: &Picture) -> bool {
    let floats = |picture: &Picture| bytemuck::pod_collect_to_vec::<u8, f32>(&picture.data);
    match expected.layout.format {
        Format::Points => key_points(&found.data) == key_points(&expected.data),
        Format::Weights => floats(found).iter().zip(floats(expected)).all(|(a, b)| (a - b).abs() < 1e-5),
        _ => found == expected,
    }
}
