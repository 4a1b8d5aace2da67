//! What a camera can be asked to send.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::CameraProblem;

/// With no format asked for, the size nearest to this is taken, among those that move smoothly.
const USUAL_PIXELS: u32 = 1280 * 720;
const SMOOTH_FPS: u32 = 25;
pub const USUAL_FPS: u32 = 30;

/// In order of preference: the first two go to the device as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CameraPixels {
    Yuyv,
    Nv12,
    Mjpeg,
    Rgb,
    Bgr,
    Gray,
}

impl CameraPixels {
    pub const ALL: [Self; 6] = [Self::Yuyv, Self::Nv12, Self::Mjpeg, Self::Rgb, Self::Bgr, Self::Gray];

    pub fn name(self) -> &'static str {
        match self {
            Self::Yuyv => "yuyv",
            Self::Nv12 => "nv12",
            Self::Mjpeg => "mjpeg",
            Self::Rgb => "rgb",
            Self::Bgr => "bgr",
            Self::Gray => "gray",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CameraFormat {
    pub width: u32,
    pub height: u32,
    pub pixels: CameraPixels,
    /// Always known in a camera's list. In a request, none asks for the highest.
    pub fps: Option<u32>,
}

/// As it is written after `camera:N:`.
impl fmt::Display for CameraFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}:{}", self.width, self.height, self.pixels.name())?;
        self.fps.map_or(Ok(()), |fps| write!(f, ":{fps}"))
    }
}

pub fn choose(offered: &[CameraFormat], wanted: Option<CameraFormat>) -> Result<CameraFormat, CameraProblem> {
    let Some(wanted) = wanted else {
        let rank = |format: &&CameraFormat| {
            let fps = format.fps.unwrap_or(0);
            (
                SMOOTH_FPS.saturating_sub(fps),
                format.pixels > CameraPixels::Nv12,
                (format.width * format.height).abs_diff(USUAL_PIXELS),
                format.pixels,
                fps.abs_diff(USUAL_FPS),
            )
        };
        return offered.iter().min_by_key(rank).copied().ok_or(CameraProblem::NoUsableFormat);
    };
    let any_rate = |format: &CameraFormat| CameraFormat { fps: None, ..*format };
    let alike: Vec<_> =
        offered.iter().copied().filter(|format| any_rate(format) == any_rate(&wanted)).collect();
    let fitting = alike.iter().filter(|format| wanted.fps.is_none() || format.fps == wanted.fps);
    fitting.max_by_key(|format| format.fps).copied().ok_or_else(|| {
        let mut near = if alike.is_empty() { offered.iter().map(any_rate).collect() } else { alike.clone() };
        near.dedup();
        if near.iter().any(|format| format.pixels == wanted.pixels) {
            near.retain(|format| format.pixels == wanted.pixels);
        }
        let offered = near.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        CameraProblem::NoSuchFormat { wanted: wanted.to_string(), offered }
    })
}

#[cfg(test)]
mod tests {
    use super::CameraPixels::{Mjpeg, Yuyv};
    use super::*;

    fn webcam() -> [CameraFormat; 5] {
        [
            (640, 480, Yuyv, 30),
            (640, 480, Yuyv, 15),
            (1280, 720, Yuyv, 10),
            (1280, 720, Mjpeg, 60),
            (1280, 720, Mjpeg, 30),
        ]
        .map(|(width, height, pixels, fps)| CameraFormat { width, height, pixels, fps: Some(fps) })
    }

    #[test]
    fn the_default_is_smooth_and_then_raw() {
        assert_eq!(choose(&webcam(), None), Ok(webcam()[0]));
        assert_eq!(choose(&webcam()[1..], None), Ok(webcam()[4]));
    }

    #[test]
    fn a_request_is_met_exactly_or_refused_with_the_nearest_offers() {
        let ask = |format| choose(&webcam(), Some(format));
        assert_eq!(ask(CameraFormat { fps: None, ..webcam()[4] }), Ok(webcam()[3]));
        assert_eq!(ask(webcam()[1]), Ok(webcam()[1]));
        let refusal = |format| ask(format).unwrap_err().to_string();
        assert!(
            refusal(CameraFormat { fps: Some(60), ..webcam()[0] })
                .contains("of 640x480:yuyv:30, 640x480:yuyv:15 ")
        );
        assert!(
            refusal(CameraFormat { width: 2, ..webcam()[0] }).contains("of 640x480:yuyv, 1280x720:yuyv ")
        );
    }
}
