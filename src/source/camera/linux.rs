//! Cameras on Linux, through V4L2. nokhwa hides too much of it: which nodes are cameras, the length of a row and of a
//! frame, and the reason for a failure.

use std::borrow::Cow;
use std::{fs, io};

use v4l::buffer::Type;
use v4l::capability::Flags;
use v4l::frameinterval::FrameIntervalEnum;
use v4l::framesize::FrameSizeEnum;
use v4l::io::traits::CaptureStream;
use v4l::video::Capture;
use v4l::video::capture::Parameters;
use v4l::{Device, FourCC, Fraction};

use super::{CameraFormat, CameraPixels, CameraProblem};

/// Offered where a camera takes any size or rate within a range.
const USUAL_SIZES: [(u32, u32); 5] = [(320, 240), (640, 480), (1280, 720), (1920, 1080), (3840, 2160)];
const USUAL_RATES_FPS: [u32; 5] = [5, 15, 25, 30, 60];

const BUFFERS: u32 = 4;

/// Other names that begin alike, such as `video-front`, are links to these.
pub fn devices() -> Result<Vec<(u32, String)>, String> {
    let mut devices = Vec::new();
    for entry in fs::read_dir("/dev").map_err(|error| error.to_string())?.flatten() {
        let node = entry.file_name().to_string_lossy().into_owned();
        if let Some(index) = node.strip_prefix("video").and_then(|number| number.parse().ok()) {
            let name = fs::read_to_string(format!("/sys/class/video4linux/{node}/name"));
            devices.push((index, name.unwrap_or(node).trim().into()));
        }
    }
    Ok(devices)
}

fn fourcc(pixels: CameraPixels) -> FourCC {
    FourCC::new(match pixels {
        CameraPixels::Yuyv => b"YUYV",
        CameraPixels::Nv12 => b"NV12",
        CameraPixels::Mjpeg => b"MJPG",
        CameraPixels::Rgb => b"RGB3",
        CameraPixels::Bgr => b"BGR3",
        CameraPixels::Gray => b"GREY",
    })
}

pub fn formats(index: u32) -> Result<Vec<CameraFormat>, CameraProblem> {
    let device = Device::new(index as usize)?;
    if !device.query_caps()?.capabilities.intersects(Flags::VIDEO_CAPTURE | Flags::VIDEO_CAPTURE_MPLANE) {
        return Err(CameraProblem::NotACamera);
    }
    let offered = device.enum_formats().unwrap_or_default();
    let mut formats = Vec::new();
    for pixels in CameraPixels::ALL {
        let code = fourcc(pixels);
        if !offered.iter().any(|kind| kind.fourcc == code) {
            continue;
        }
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

/// A source names only whole rates.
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

pub struct Stream {
    buffers: v4l::io::mmap::Stream<'static>,
    /// From one row to the next.
    pub stride_bytes: Option<usize>,
}

impl Stream {
    pub fn start(index: u32, format: CameraFormat) -> Result<Self, CameraProblem> {
        let device = Device::new(index as usize)?;
        let wanted = v4l::Format::new(format.width, format.height, fourcc(format.pixels));
        let granted = device.set_format(&wanted)?;
        if (granted.width, granted.height, granted.fourcc) != (wanted.width, wanted.height, wanted.fourcc) {
            let (width, height, code) = (granted.width, granted.height, granted.fourcc);
            return Err(CameraProblem::Driver(format!(
                "it offered {format}, but gave {width}x{height} {code}"
            )));
        }
        if let Some(fps) = format.fps {
            device.set_params(&Parameters::with_fps(fps))?;
        }
        let buffers = v4l::io::mmap::Stream::with_buffers(&device, Type::VideoCapture, BUFFERS)?;
        Ok(Self { buffers, stride_bytes: Some(granted.stride as usize) })
    }

    /// Only the part of the buffer that the camera has filled. The rest still holds an earlier frame.
    pub fn frame(&mut self) -> Result<Cow<'_, [u8]>, CameraProblem> {
        let (buffer, facts) = self.buffers.next()?;
        Ok(buffer[..buffer.len().min(facts.bytesused as usize)].into())
    }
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
