//! `clscope cameras`

use std::process::ExitCode;

use itertools::Itertools;

use super::table::printable;
use super::{print, print_json};
use crate::engine::worker::list_cameras;
use crate::source::{CameraFormat, CameraInfo, SourceSpec};

pub fn run(json: bool) -> anyhow::Result<ExitCode> {
    let cameras = list_cameras()?;
    if json {
        print_json(&cameras)?;
    } else if cameras.is_empty() {
        print(
            "No camera was found. Plug one in, or use --source with `scene`, an image, a folder or a \
             video.\n",
        )?;
    } else {
        print(&printable(&cameras.iter().map(describe).join("")))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Each format is written as the `--source` that selects it.
fn describe(camera: &CameraInfo) -> String {
    let rates = camera.formats.iter().chunk_by(|format| CameraFormat { fps: None, ..**format });
    let formats = rates.into_iter().map(|(format, rates)| {
        let rates = rates.filter_map(|format| format.fps).join(", ");
        let source = SourceSpec::Camera { index: camera.index, format: Some(format) };
        if rates.is_empty() { source.to_string() } else { format!("{source}  at {rates} frames/s") }
    });
    let lines: String = formats.chain(camera.problem.clone()).map(|line| format!("  {line}\n")).collect();
    format!("camera:{}  {}\n{lines}", camera.index, camera.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_json_has_the_promised_fields() {
        let format = serde_json::json!({"width": 640, "height": 480, "pixels": "yuyv", "fps": 30});
        let promised = serde_json::json!({"index": 2, "name": "Desk", "formats": [format], "problem": null});
        let camera: CameraInfo = serde_json::from_value(promised.clone()).unwrap();
        assert_eq!(serde_json::to_value(&camera).unwrap(), promised);
        assert_eq!(describe(&camera), "camera:2  Desk\n  camera:2:640x480:yuyv  at 30 frames/s\n");
    }
}
