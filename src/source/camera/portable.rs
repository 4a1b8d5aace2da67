//! Cameras on Windows and macOS, through nokhwa.

use std::borrow::Cow;
use std::sync::mpsc;

use nokhwa::NokhwaError;
use nokhwa::utils::{ApiBackend, CameraIndex, FrameFormat, RequestedFormat, RequestedFormatType};

use super::format::USUAL_FPS;
use super::{CameraFormat, CameraPixels, CameraProblem};

impl CameraPixels {
    fn in_nokhwa(self) -> FrameFormat {
        match self {
            Self::Yuyv => FrameFormat::YUYV,
            Self::Nv12 => FrameFormat::NV12,
            Self::Mjpeg => FrameFormat::MJPEG,
            Self::Rgb => FrameFormat::RAWRGB,
            Self::Bgr => FrameFormat::RAWBGR,
            Self::Gray => FrameFormat::GRAY,
        }
    }
}

/// On macOS, waits for the user's answer the first time.
fn ask_permission() {
    if !nokhwa::nokhwa_check() {
        let (answer, answered) = mpsc::channel();
        nokhwa::nokhwa_initialize(move |_| answer.send(()).unwrap_or_default());
        // A refusal is reported for each camera, by `formats`.
        let _ = answered.recv();
    }
}

pub fn devices() -> Result<Vec<(u32, String)>, String> {
    ask_permission();
    let found = nokhwa::query(ApiBackend::Auto).map_err(|error| error.to_string())?;
    let named = |info: &nokhwa::utils::CameraInfo| Some((info.index().as_index().ok()?, info.human_name()));
    Ok(found.iter().filter_map(named).collect())
}

pub fn formats(index: u32) -> Result<Vec<CameraFormat>, CameraProblem> {
    if !nokhwa::nokhwa_check() {
        return Err(CameraProblem::Forbidden);
    }
    let kinds = CameraPixels::ALL.map(CameraPixels::in_nokhwa);
    let any = RequestedFormat::with_formats(RequestedFormatType::None, &kinds);
    let mut camera = nokhwa::Camera::new(CameraIndex::Index(index), any).map_err(explain)?;
    let ours = |format: nokhwa::utils::CameraFormat| {
        let pixels = CameraPixels::ALL.into_iter().find(|pixels| pixels.in_nokhwa() == format.format())?;
        Some(CameraFormat {
            width: format.width(),
            height: format.height(),
            pixels,
            fps: Some(format.frame_rate()),
        })
    };
    let offered = camera.compatible_camera_formats().map_err(explain)?;
    if offered.is_empty() {
        return Err(CameraProblem::NotACamera);
    }
    Ok(offered.into_iter().filter_map(ours).collect())
}

pub struct Stream {
    camera: nokhwa::Camera,
    /// The distance between rows is not told here, so it is worked out from each frame's length.
    pub stride_bytes: Option<usize>,
}

impl Stream {
    pub fn start(
        index: u32,
        CameraFormat { width, height, pixels, fps }: CameraFormat,
    ) -> Result<Self, CameraProblem> {
        let kinds = [pixels.in_nokhwa()];
        let exact = nokhwa::utils::CameraFormat::new_from(width, height, kinds[0], fps.unwrap_or(USUAL_FPS));
        let request = RequestedFormat::with_formats(RequestedFormatType::Exact(exact), &kinds);
        let mut camera = nokhwa::Camera::new(CameraIndex::Index(index), request).map_err(explain)?;
        camera.open_stream().map_err(explain)?;
        Ok(Self { camera, stride_bytes: None })
    }

    pub fn frame(&mut self) -> Result<Cow<'_, [u8]>, CameraProblem> {
        self.camera.frame_raw().map_err(explain)
    }
}

/// Recognises Media Foundation's codes.
fn explain(error: NokhwaError) -> CameraProblem {
    match error.to_string() {
        text if text.contains("0x80070005") => CameraProblem::Forbidden,
        text if text.contains("0xC00D3704") => CameraProblem::Busy,
        text if text.contains("0xC00D3EA2") => CameraProblem::Unplugged,
        text => CameraProblem::Driver(text),
    }
}
