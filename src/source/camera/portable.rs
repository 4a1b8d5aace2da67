//! Cameras on Windows and macOS, with only what nokhwa tells.

use std::sync::mpsc;

use nokhwa::NokhwaError;
use nokhwa::utils::{CameraIndex, RequestedFormat, RequestedFormatType};

use super::{CameraFormat, CameraPixels, CameraProblem};

/// On macOS, waits for the user's answer the first time.
pub fn ask_permission() {
    if !nokhwa::nokhwa_check() {
        let (answer, answered) = mpsc::channel();
        nokhwa::nokhwa_initialize(move |_| answer.send(()).unwrap_or_default());
        // A refusal is reported for each camera, by `formats`.
        let _ = answered.recv();
    }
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

/// The distance between rows is not told here, so it is worked out from each frame's length.
pub fn prepare(_index: u32, _format: CameraFormat) -> Result<Option<usize>, CameraProblem> {
    Ok(None)
}

/// Recognises Media Foundation's codes.
pub fn explain(error: NokhwaError) -> CameraProblem {
    match error.to_string() {
        text if text.contains("0x80070005") => CameraProblem::Forbidden,
        text if text.contains("0xC00D3704") => CameraProblem::Busy,
        text if text.contains("0xC00D3EA2") => CameraProblem::Unplugged,
        text => CameraProblem::Driver(text),
    }
}
