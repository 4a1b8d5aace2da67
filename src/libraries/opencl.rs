//! Advice for whoever makes the OpenCL calls. The other libraries' files give only what differs.

use super::Topic;

pub fn advice(topic: Topic) -> &'static str {
    use Topic::*;
    match topic {
        NoLaunch => {
            "Check the program's choice of platform and device against `clscope devices`, and that it does \
             not fall back to plain code without a word."
        }
        NoGpu => {
            "Let the program accept a device of any type (CL_DEVICE_TYPE_ALL), or install the GPU's driver. \
             `clscope doctor` shows what there is."
        }
        IdleGpu => "Choose the device by type, not the first one of the first platform.",
        FailedCall => "{}",
        Leak => "Release each {} when the program is done with it, or make it once and reuse it.",
        Rebuild => "Build each program once, and keep it and its context.",
        ChangingOption => {
            "Pass {} to the kernel as an argument or in a buffer, not as a build option. If it picks a type or \
             sizes an array, it has to stay: keep to a few values, and build each once at start-up."
        }
        ChangingSource => {
            "Pass the value that changes to the kernel as an argument, so that the source stays the same."
        }
        LateBuilds => {
            "If the pauses matter, run each kind of frame once at start-up. If new code never stops coming, \
             pass what changes as an argument."
        }
        NewShapes => {
            "Give the launch a fixed local size, and round its global size up to a multiple of that; or pad \
             the pictures to a few sizes."
        }
        ContextChurn => "Create the context and its queues once, and keep them.",
        KernelChurn => {
            "Keep each kernel object, one for each thread that launches it, and only set its arguments anew."
        }
        BufferChurn => "Create the buffers once, and write each picture into them.",
        RoundTrip => {
            "Pass the first kernel's output buffer straight to the next kernel, and read back only what the \
             host needs."
        }
        RedundantUpload => {
            "Keep these bytes in a buffer of their own, and upload them only when they change."
        }
        TinyTransfers => {
            "Move the pieces in one transfer: gather them on the host, or use clEnqueueWriteBufferRect or \
             clEnqueueReadBufferRect for rows with padding."
        }
        ReadAfterEachStep => {
            "Let each step write its result to its own place in a buffer, and read them all at once. If the \
             value only decides when to stop, and more steps do no harm, read it every 50th step."
        }
        NeedlessWaits => {
            "Queue the whole chain, and wait once, for the result: an in-order queue keeps the order by itself.{}"
        }
        Polling => "Block in clWaitForEvents, or have clSetEventCallback wake the thread.",
        DebugBuild => "Remove {} from the build options.",
        SmallGroups => {
            "Use groups of 64 to 256 work-items, such as 32x8. Round the global size up to a multiple of \
             them, and let the added work-items return at once. A kernel that uses local memory or its \
             group's size must be adapted."
        }
        AwkwardGlobalSize => {
            "Round the global size up to a multiple of 64, and let the added work-items return at once."
        }
        Drift => {
            "Look for something that grows, such as a list that is never pruned; then for heat or power \
             throttling, and for harder content."
        }
        TransfersInTurn => {
            "Keep two or three frames in flight, each with its own queue, buffers and pinned host memory."
        }
        HostInTurn => {
            "Queue a frame and flush, do the host's work for the next one, and only then read the result. \
             Each frame in flight needs its own host memory."
        }
        PageableMemory => {
            "Keep frames in pinned memory: a CL_MEM_ALLOC_HOST_PTR buffer, mapped once, as the host side of \
             reads and writes."
        }
        SetUp => {
            "Set-up is paid once in each process: give one process more pictures, and keep built programs' \
             binaries on disk. For this little work, plain CPU code may be done sooner."
        }
        UnusedPrograms => "Build each program when it is first needed.",
        WarmUp => {
            "Leave the first frames out of benchmarks. If the delay matters, run one frame at start-up, and \
             keep built programs' binaries on disk."
        }
        KernelBound => {
            "Give {} less to do: fewer pixels, fewer passes or a cheaper method. Check that neighbouring \
             work-items read neighbouring bytes, and look for doubles and contended atomics."
        }
        HostBound => {
            "Make the host's costliest lines cheaper, or move their work to the device or another thread."
        }
        HostAsleep => {
            "If the wait is not intended, shorten it, or queue the device's work first and wait meanwhile. Read and \
             write files on another thread."
        }
        HostLocked => {
            "Hold a lock only while shared data is used, and never across a sleep, a read or a wait for the device."
        }
        PageFaults => "Allocate that memory once, and use it again for each frame.",
        MachineBusy => {
            "Stop the other work (`top` shows it), or give this program cores of its own, and measure again."
        }
        WatcherBusy => {
            "There are too few cores for both. Take figures without the window, with `clscope trace` or `clscope run`."
        }
        LaunchBound => {
            "Do more in each launch: cover the whole picture with one, merge kernels, or process several \
             pictures at once. Small work is often faster on the CPU."
        }
        TransferBound => {
            "Move fewer bytes (raw camera formats up, only the part that is needed down), or do more of the \
             work on the device for each trip."
        }
        CpuFallback | NetworkOnCpu | InsideOneCall => {
            "The library does this by itself, and it cannot be removed from outside."
        }
    }
}
