//! What nokhwa leaves out on Linux, asked of V4L2: which nodes are cameras, the formats of a busy one,
//! the length of a row, and the reason for a failure.

use std::io;

use nokhwa::NokhwaError;
use v4l::capability::Flags;
use v4l::frameinterval::FrameIntervalEnum;
use v4l::framesize::FrameSizeEnum;
use v4l::video::Capture;
use v4l::video::capture::Parameters;
use v4l::{Device, FourCC, Fraction};

use super::{CameraFormat, CameraPixels, CameraProblem};

/// Offered where a camera takes any size or rate within a range.
const USUAL_SIZES: [(u32, u32); 5] = [(320, 240), (640, 480), (1280, 720), (1920, 1080), (3840, 2160)];
const USUAL_RATES_FPS: [u32; 5] = [5, 15, 25, 30, 60];

/// Access follows the permissions of the device file.
pub fn ask_permission() {}

/// nokhwa cannot stream gray here: it asks for `GRAY`, which V4L2 spells `GREY`.
fn fourcc(pixels: CameraPixels) -> Option<FourCC> {
    Some(FourCC::new(match pixels {
        CameraPixels::Yuyv => b"YUYV",
        CameraPixels::Nv12 => b"NV12",
        CameraPixels::Mjpeg => b"MJPG",
        CameraPixels::Rgb => b"RGB3",
        CameraPixels::Bgr => b"BGR3",
        CameraPixels::Gray => return None,
    }))
}

pub fn formats(index: u32) -> Result<Vec<CameraFormat>, CameraProblem> {
    let device = Device::new(index as usize)?;
    if !device.query_caps()?.capabilities.intersects(Flags::VIDEO_CAPTURE | Flags::VIDEO_CAPTURE_MPLANE) {
        return Err(CameraProblem::NotACamera);
    }
    let offered = device.enum_formats().unwrap_or_default();
    let mut formats = Vec::new();
    for pixels in CameraPixels::ALL {
        let Some(code) = fourcc(pixels).filter(|&code| offered.iter().any(|kind| kind.fourcc == code)) else {
            continue;
        };
        for size in device.enum_framesizes(code).unwrap_or_default() {
            for (width, height) in sizes(size.size) {
                let intervals = device.enum_frameintervals(code, width, height).unwrap_or_default();
                let rates = intervals.into_iter().flat_map(|interval| rates_fps(interval.interval));
                formats.extend(rates.map(|fps| CameraFormat { width, height, pixels, fps: Some(fps) }));
            }
        }
    }
    Ok(formats)
}

fn sizes(size: FrameSizeEnum) -> Vec<(u32, u32)> {
    match size {
        FrameSizeEnum::Discrete(size) => vec![(size.width, size.height)],
        FrameSizeEnum::Stepwise(range) => {
            let fits = |side: u32, min, max, step: u32| {
                (min..=max).contains(&side) && (side - min).is_multiple_of(step.max(1))
            };
            let usual = USUAL_SIZES.into_iter().filter(|&(width, height)| {
                fits(width, range.min_width, range.max_width, range.step_width)
                    && fits(height, range.min_height, range.max_height, range.step_height)
            });
            usual.chain([(range.max_width, range.max_height)]).collect()
        }
    }
}

/// nokhwa takes only whole rates.
fn rates_fps(interval: FrameIntervalEnum) -> Vec<u32> {
    let fps = |seconds: Fraction| f64::from(seconds.denominator) / f64::from(seconds.numerator);
    match interval {
        FrameIntervalEnum::Discrete(seconds) if seconds.numerator == 1 => vec![seconds.denominator],
        FrameIntervalEnum::Discrete(_) => Vec::new(),
        FrameIntervalEnum::Stepwise(range) => {
            let possible = fps(range.max)..=fps(range.min);
            USUAL_RATES_FPS.into_iter().filter(|&rate| possible.contains(&f64::from(rate))).collect()
        }
    }
}

/// Sets the format, since nokhwa gives up on a camera that another program left in one it does not know.
/// Gives the distance from one row to the next in bytes.
pub fn prepare(index: u32, format: CameraFormat) -> Result<Option<usize>, CameraProblem> {
    let device = Device::new(index as usize)?;
    let code = fourcc(format.pixels).ok_or(CameraProblem::NoUsableFormat)?;
    let granted = device.set_format(&v4l::Format::new(format.width, format.height, code))?;
    if let Some(fps) = format.fps {
        device.set_params(&Parameters::with_fps(fps))?;
    }
    Ok(Some(granted.stride as usize))
}

/// nokhwa keeps only the text of a system error.
pub fn explain(error: NokhwaError) -> CameraProblem {
    let text = error.to_string();
    let code = text.split_once("(os error ").and_then(|(_, rest)| rest.split(')').next()?.parse().ok());
    code.map_or(CameraProblem::Driver(text), |code| io::Error::from_raw_os_error(code).into())
}

impl From<io::Error> for CameraProblem {
    fn from(error: io::Error) -> Self {
        match error.raw_os_error() {
            Some(libc::EACCES | libc::EPERM) => Self::Forbidden,
            Some(libc::EBUSY) => Self::Busy,
            Some(libc::ENODEV | libc::ENXIO | libc::ENOENT) => Self::Unplugged,
            Some(libc::ENOSPC) => Self::Driver("its USB port lacks the bandwidth".into()),
            _ => Self::Driver(error.to_string()),
        }
    }
}
