//! OpenCV, from C++ and as Python's `cv2`.

use super::InputKind;
use crate::record::Site;

/// Chooses its device, or turns OpenCL off.
pub const DEVICE_VARIABLE: &str = "OPENCV_OPENCL_DEVICE";
pub const RUNTIME_VARIABLE: &str = "OPENCV_OPENCL_RUNTIME";
/// The switch of its disk cache of programs, with its values for off and for on.
pub const CACHE: (&str, &str, &str) = ("OPENCV_OPENCL_CACHE_ENABLE", "0", "1");
/// Turns its buffer pool on. The pool keeps only buffers up to an eighth of this.
pub const BUFFER_POOL: (&str, &str) = ("OPENCV_OPENCL_BUFFERPOOL_LIMIT", "1024MB");

/// Without symbols, the name of its file stands for the function.
pub fn made(site: &Site) -> bool {
    let is_its = |name: &str| ["cv2.", "cv::", "libopencv_"].iter().any(|start| name.starts_with(start));
    is_its(&site.function) || site.caller.as_deref().is_some_and(is_its)
}

/// Calls from Python are timed whole, and are recorded even if they make no OpenCL call.
pub fn is_from_python(site: &Site) -> bool {
    site.function.starts_with("cv2.")
}

/// The last part of a function's name.
fn method(function: &str) -> &str {
    function.rsplit(['.', ':']).next().unwrap_or_default()
}

/// Whether the function's purpose is to move data between the host and the device.
pub fn only_moves_data(site: &Site) -> bool {
    let movers = ["UMat", "get", "getMat", "getMat_", "getUMat", "copyTo", "download", "release"];
    movers.contains(&method(&site.function))
}

pub fn input_kind(function: &str) -> Option<InputKind> {
    match function.strip_prefix("cv2.").or(function.strip_prefix("cv::"))? {
        "imread" | "imdecode" => Some(InputKind::File),
        rest if rest.starts_with("VideoCapture") => {
            ["read", "retrieve", "operator>>"].contains(&method(rest)).then_some(InputKind::Video)
        }
        _ => None,
    }
}
