//! OpenCV, from C++ and as Python's `cv2`.

use super::{InputKind, Topic};
use crate::record::Site;

/// Chooses its device, or turns OpenCL off.
pub const DEVICE_VARIABLE: &str = "OPENCV_OPENCL_DEVICE";
pub const RUNTIME_VARIABLE: &str = "OPENCV_OPENCL_RUNTIME";
/// The switch of its disk cache of programs, with its values for off and for on.
pub const CACHE: (&str, &str, &str) = ("OPENCV_OPENCL_CACHE_ENABLE", "0", "1");
/// Turns its buffer pool on. The pool keeps only buffers up to an eighth of this.
pub const BUFFER_POOL: (&str, &str) = ("OPENCV_OPENCL_BUFFERPOOL_LIMIT", "1024MB");

/// These follow another sentence.
pub const WHEN_IT_USES_OPENCL: &str = " OpenCV uses OpenCL only for UMat arguments, and only on a GPU unless OPENCV_OPENCL_DEVICE=:CPU: is set.";
pub const IF_IT_IS_LINKED_IN: &str =
    " If it uses OpenCV, see that OPENCV_OPENCL_DEVICE and OPENCV_OPENCL_RUNTIME are not `disabled`.";

/// Whether a list of the files that a process has loaded holds one of its own.
pub fn is_among(loaded_files: &str) -> bool {
    ["/libopencv_", "/opencv_", "/cv2.", "/OpenCvSharpExtern.", "/cvextern."]
        .iter()
        .any(|name| loaded_files.contains(name))
}

/// A limit for the buffer pool under which it keeps buffers of this size, such as `256MB`.
pub fn pool_limit_for(largest_bytes: u64) -> String {
    // The pool rounds sizes up to whole megabytes.
    format!("{}MB", (8 * ((largest_bytes >> 20) + 1)).next_power_of_two().max(256))
}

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

/// Whether it is the program's own wait for the queue.
pub fn is_finish(site: &Site) -> bool {
    method(&site.function) == "finish"
}

/// Whether the function runs a neural network.
pub fn runs_network(site: &Site) -> bool {
    site.function.contains("dnn")
        && ["forward", "predict", "classify", "detect"].contains(&method(&site.function))
}

pub fn sets_network_target(site: &Site) -> bool {
    method(&site.function) == "setPreferableTarget"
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

/// None where the advice for plain OpenCL holds too.
pub fn advice(topic: Topic) -> Option<&'static str> {
    use Topic::*;
    Some(match topic {
        NoLaunch => {
            "OpenCV falls back without a word. Pass UMats, and check ocl.useOpenCL(). By itself it takes only \
             a GPU: OPENCV_OPENCL_DEVICE=:CPU: selects a CPU device. `clscope devices` shows what there is."
        }
        NoGpu => {
            "By itself OpenCV takes only a GPU: OPENCV_OPENCL_DEVICE=:CPU: selects a CPU device. `clscope \
             doctor` shows what there is."
        }
        IdleGpu => "Remove OPENCV_OPENCL_DEVICE from the environment, or set it to :GPU:.",
        FailedCall => {
            "OpenCV does not throw when a build or a launch fails, and does the call on the CPU. Pass a Mat \
             to this call, which spares it the attempt and the copies."
        }
        Leak => {
            "Something keeps each frame's UMats alive, such as a list that grows. Drop them, or keep .get() \
             copies instead."
        }
        Rebuild => {
            "OpenCV keeps its programs for as long as the process and its context live. Keep one process \
             running rather than one for each picture, and make no ocl::Context or ocl::Program in the loop."
        }
        ChangingOption | ChangingSource => {
            "OpenCV compiles this call's parameters ({}) into the program. Keep them constant, or round them \
             to a few values so that each is built once. If they must change, pass a Mat to this call."
        }
        LateBuilds | NewShapes => {
            "OpenCV and the driver compile for each new type, parameter or size. Pad or resize the pictures to \
             a few sizes, and run one of each at start-up."
        }
        ContextChurn => {
            "OpenCV makes one context and one queue for a whole process. Keep one process running, and make \
             no ocl::Context or ocl::Queue in the loop."
        }
        KernelChurn => {
            "OpenCV makes a kernel object for every call, and that cannot be changed from outside. Make fewer \
             calls on UMats, and pass a Mat to the small ones."
        }
        BufferChurn => {
            "Keep your UMats and pass them as `dst`. Or set OPENCV_OPENCL_BUFFERPOOL_LIMIT in the environment \
             to {} or more: the pool keeps only buffers of up to an eighth of it."
        }
        RoundTrip => {
            "Pass each UMat straight to the next call, without .get() or getMat() and a new UMat between."
        }
        RedundantUpload => "Make a UMat of this array once, and pass that: a Mat is uploaded for every call.",
        TinyTransfers | ReadAfterEachStep | LaunchBound => {
            "Make one call on the whole picture, not one for each part, or pass a Mat to calls on small \
             pictures: the device wins only where a call has much work."
        }
        NeedlessWaits => {
            "Remove your calls of ocl.finish(): OpenCV's queue keeps the order, and fetching a result waits by \
             itself."
        }
        SmallGroups | AwkwardGlobalSize => {
            "OpenCV chooses this shape itself. `clscope whatif -- PROGRAM` compares the call on a Mat."
        }
        DebugBuild => {
            "Remove {} from OPENCV_OPENCL_BUILD_EXTRA_OPTIONS, or from your ocl::Program's options."
        }
        TransfersInTurn => {
            "All threads of an OpenCV program share one queue, so more threads overlap nothing on the device. \
             Move fewer bytes, or give each video a process of its own."
        }
        HostInTurn => {
            "Make a frame's UMat calls, then do the host's work for the next frame, and only then call .get()."
        }
        PageableMemory => {
            "OpenCV transfers from the memory of your Mat or array, which is pageable. Upload smaller \
             pictures, and fetch less often."
        }
        SetUp => {
            "Set-up is paid once in each process: give one process more pictures, and leave OpenCV's disk \
             cache on. For this little work, a Mat may be done sooner."
        }
        WarmUp => {
            "Leave the first frames out of benchmarks. If the delay matters, run one frame at start-up, and \
             leave OpenCV's disk cache on."
        }
        KernelBound => {
            "Give that call fewer pixels or cheaper parameters, or try it on a Mat: `clscope whatif -- \
             PROGRAM` compares the two."
        }
        TransferBound => {
            "Make more calls on each UMat before fetching it, and fetch only what you need. For this little \
             work, a Mat may be faster."
        }
        CpuFallback => {
            "Use calls and parameters that have a kernel. Or fetch the data once with .get(), and pass that \
             copy to all of these calls."
        }
        NetworkOnCpu => {
            "OpenCV runs a network on the CPU if it does not accept the device or the network, and at most \
             logs a warning. Read that warning; OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES=1 lifts its check of the \
             device."
        }
        InsideOneCall => {
            "OpenCV does this by itself, and it cannot be removed. If it matters, pass a Mat to this call."
        }
        PageFaults => {
            "Each result gets a new array, which the allocator has to ask the system for. In C++, keep one Mat and \
             `copyTo` it. In Python, have the allocator keep freed memory: MALLOC_MMAP_MAX_=0 and \
             MALLOC_TRIM_THRESHOLD_=1000000000 in the environment."
        }
        Polling | Drift | UnusedPrograms | HostBound | HostAsleep | HostLocked | MachineBusy
        | WatcherBusy => return None,
    })
}
