//! The calls that a record can name. The numbers are part of the capture format: add, never renumber.
//!
//! This file uses only `std`, so that the tracer's library can share it.

/// What a call means for time accounting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApiClass {
    Build,
    /// Asks for a program's binary, which makes some drivers compile.
    Binary,
    /// Creates a context, queue, program, kernel or memory object.
    Create,
    Release,
    Wait,
    Other,
    /// The classes from here on are the engine's own work, not OpenCL calls.
    Idle,
    Source,
    Reference,
}

macro_rules! apis {
    ($($name:ident = $code:literal, $text:literal, $class:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum Api {
            $($name = $code,)*
        }

        impl Api {
            pub fn from_code(code: u8) -> Option<Self> {
                match code {
                    $($code => Some(Self::$name),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                }
            }

            pub fn class(self) -> ApiClass {
                match self {
                    $(Self::$name => ApiClass::$class,)*
                }
            }
        }
    };
}

apis! {
    Paused = 0, "paused", Idle;
    Pacing = 1, "pacing", Idle;
    AwaitCamera = 2, "wait for camera", Idle;
    Preview = 3, "copy preview", Idle;
    AwaitDecoder = 4, "wait for decoder", Source;
    CopyIn = 5, "copy frame in", Source;
    Reference = 6, "CPU reference", Reference;
    Unknown = 14, "unknown call", Other;
    GetProgramBinary = 15, "clGetProgramInfo", Binary;
    GetPlatformIDs = 16, "clGetPlatformIDs", Other;
    GetPlatformInfo = 17, "clGetPlatformInfo", Other;
    GetDeviceIDs = 18, "clGetDeviceIDs", Other;
    GetDeviceInfo = 19, "clGetDeviceInfo", Other;
    CreateSubDevices = 20, "clCreateSubDevices", Other;
    RetainDevice = 21, "clRetainDevice", Other;
    ReleaseDevice = 22, "clReleaseDevice", Other;
    SetDefaultDeviceCommandQueue = 23, "clSetDefaultDeviceCommandQueue", Other;
    GetDeviceAndHostTimer = 24, "clGetDeviceAndHostTimer", Other;
    GetHostTimer = 25, "clGetHostTimer", Other;
    CreateContext = 26, "clCreateContext", Create;
    CreateContextFromType = 27, "clCreateContextFromType", Create;
    RetainContext = 28, "clRetainContext", Other;
    ReleaseContext = 29, "clReleaseContext", Release;
    GetContextInfo = 30, "clGetContextInfo", Other;
    SetContextDestructorCallback = 31, "clSetContextDestructorCallback", Other;
    CreateCommandQueue = 32, "clCreateCommandQueue", Create;
    CreateCommandQueueWithProperties = 33, "clCreateCommandQueueWithProperties", Create;
    RetainCommandQueue = 34, "clRetainCommandQueue", Other;
    ReleaseCommandQueue = 35, "clReleaseCommandQueue", Release;
    GetCommandQueueInfo = 36, "clGetCommandQueueInfo", Other;
    SetCommandQueueProperty = 37, "clSetCommandQueueProperty", Other;
    CreateBuffer = 38, "clCreateBuffer", Create;
    CreateBufferWithProperties = 39, "clCreateBufferWithProperties", Create;
    CreateSubBuffer = 40, "clCreateSubBuffer", Create;
    CreateImage = 41, "clCreateImage", Create;
    CreateImageWithProperties = 42, "clCreateImageWithProperties", Create;
    CreateImage2D = 43, "clCreateImage2D", Create;
    CreateImage3D = 44, "clCreateImage3D", Create;
    CreatePipe = 45, "clCreatePipe", Create;
    RetainMemObject = 46, "clRetainMemObject", Other;
    ReleaseMemObject = 47, "clReleaseMemObject", Release;
    GetSupportedImageFormats = 48, "clGetSupportedImageFormats", Other;
    GetMemObjectInfo = 49, "clGetMemObjectInfo", Other;
    GetImageInfo = 50, "clGetImageInfo", Other;
    GetPipeInfo = 51, "clGetPipeInfo", Other;
    SetMemObjectDestructorCallback = 52, "clSetMemObjectDestructorCallback", Other;
    SVMAlloc = 53, "clSVMAlloc", Create;
    SVMFree = 54, "clSVMFree", Release;
    CreateSampler = 55, "clCreateSampler", Other;
    CreateSamplerWithProperties = 56, "clCreateSamplerWithProperties", Other;
    RetainSampler = 57, "clRetainSampler", Other;
    ReleaseSampler = 58, "clReleaseSampler", Other;
    GetSamplerInfo = 59, "clGetSamplerInfo", Other;
    CreateProgramWithSource = 60, "clCreateProgramWithSource", Create;
    CreateProgramWithBinary = 61, "clCreateProgramWithBinary", Create;
    CreateProgramWithBuiltInKernels = 62, "clCreateProgramWithBuiltInKernels", Create;
    CreateProgramWithIL = 63, "clCreateProgramWithIL", Create;
    RetainProgram = 64, "clRetainProgram", Other;
    ReleaseProgram = 65, "clReleaseProgram", Release;
    BuildProgram = 66, "clBuildProgram", Build;
    CompileProgram = 67, "clCompileProgram", Build;
    LinkProgram = 68, "clLinkProgram", Build;
    SetProgramReleaseCallback = 69, "clSetProgramReleaseCallback", Other;
    SetProgramSpecializationConstant = 70, "clSetProgramSpecializationConstant", Other;
    UnloadPlatformCompiler = 71, "clUnloadPlatformCompiler", Other;
    UnloadCompiler = 72, "clUnloadCompiler", Other;
    GetProgramInfo = 73, "clGetProgramInfo", Other;
    GetProgramBuildInfo = 74, "clGetProgramBuildInfo", Other;
    CreateKernel = 75, "clCreateKernel", Create;
    CreateKernelsInProgram = 76, "clCreateKernelsInProgram", Create;
    CloneKernel = 77, "clCloneKernel", Create;
    RetainKernel = 78, "clRetainKernel", Other;
    ReleaseKernel = 79, "clReleaseKernel", Release;
    SetKernelArg = 80, "clSetKernelArg", Other;
    SetKernelArgSVMPointer = 81, "clSetKernelArgSVMPointer", Other;
    SetKernelExecInfo = 82, "clSetKernelExecInfo", Other;
    GetKernelInfo = 83, "clGetKernelInfo", Other;
    GetKernelArgInfo = 84, "clGetKernelArgInfo", Other;
    GetKernelWorkGroupInfo = 85, "clGetKernelWorkGroupInfo", Other;
    GetKernelSubGroupInfo = 86, "clGetKernelSubGroupInfo", Other;
    WaitForEvents = 87, "clWaitForEvents", Wait;
    GetEventInfo = 88, "clGetEventInfo", Other;
    CreateUserEvent = 89, "clCreateUserEvent", Other;
    RetainEvent = 90, "clRetainEvent", Other;
    ReleaseEvent = 91, "clReleaseEvent", Other;
    SetUserEventStatus = 92, "clSetUserEventStatus", Other;
    SetEventCallback = 93, "clSetEventCallback", Other;
    GetEventProfilingInfo = 94, "clGetEventProfilingInfo", Other;
    Flush = 95, "clFlush", Other;
    Finish = 96, "clFinish", Wait;
    EnqueueReadBuffer = 97, "clEnqueueReadBuffer", Other;
    EnqueueReadBufferRect = 98, "clEnqueueReadBufferRect", Other;
    EnqueueWriteBuffer = 99, "clEnqueueWriteBuffer", Other;
    EnqueueWriteBufferRect = 100, "clEnqueueWriteBufferRect", Other;
    EnqueueFillBuffer = 101, "clEnqueueFillBuffer", Other;
    EnqueueCopyBuffer = 102, "clEnqueueCopyBuffer", Other;
    EnqueueCopyBufferRect = 103, "clEnqueueCopyBufferRect", Other;
    EnqueueReadImage = 104, "clEnqueueReadImage", Other;
    EnqueueWriteImage = 105, "clEnqueueWriteImage", Other;
    EnqueueFillImage = 106, "clEnqueueFillImage", Other;
    EnqueueCopyImage = 107, "clEnqueueCopyImage", Other;
    EnqueueCopyImageToBuffer = 108, "clEnqueueCopyImageToBuffer", Other;
    EnqueueCopyBufferToImage = 109, "clEnqueueCopyBufferToImage", Other;
    EnqueueMapBuffer = 110, "clEnqueueMapBuffer", Other;
    EnqueueMapImage = 111, "clEnqueueMapImage", Other;
    EnqueueUnmapMemObject = 112, "clEnqueueUnmapMemObject", Other;
    EnqueueMigrateMemObjects = 113, "clEnqueueMigrateMemObjects", Other;
    EnqueueNDRangeKernel = 114, "clEnqueueNDRangeKernel", Other;
    EnqueueTask = 115, "clEnqueueTask", Other;
    EnqueueNativeKernel = 116, "clEnqueueNativeKernel", Other;
    EnqueueMarker = 117, "clEnqueueMarker", Other;
    EnqueueMarkerWithWaitList = 118, "clEnqueueMarkerWithWaitList", Other;
    EnqueueBarrier = 119, "clEnqueueBarrier", Other;
    EnqueueBarrierWithWaitList = 120, "clEnqueueBarrierWithWaitList", Other;
    EnqueueWaitForEvents = 121, "clEnqueueWaitForEvents", Other;
    EnqueueSVMFree = 122, "clEnqueueSVMFree", Other;
    EnqueueSVMMemcpy = 123, "clEnqueueSVMMemcpy", Other;
    EnqueueSVMMemFill = 124, "clEnqueueSVMMemFill", Other;
    EnqueueSVMMap = 125, "clEnqueueSVMMap", Other;
    EnqueueSVMUnmap = 126, "clEnqueueSVMUnmap", Other;
    EnqueueSVMMigrateMem = 127, "clEnqueueSVMMigrateMem", Other;
    GetExtensionFunctionAddress = 128, "clGetExtensionFunctionAddress", Other;
    GetExtensionFunctionAddressForPlatform = 129, "clGetExtensionFunctionAddressForPlatform", Other;
    CreateFromGLBuffer = 130, "clCreateFromGLBuffer", Create;
    CreateFromGLTexture = 131, "clCreateFromGLTexture", Create;
    CreateFromGLTexture2D = 132, "clCreateFromGLTexture2D", Create;
    CreateFromGLTexture3D = 133, "clCreateFromGLTexture3D", Create;
    CreateFromGLRenderbuffer = 134, "clCreateFromGLRenderbuffer", Create;
    GetGLObjectInfo = 135, "clGetGLObjectInfo", Other;
    GetGLTextureInfo = 136, "clGetGLTextureInfo", Other;
    EnqueueAcquireGLObjects = 137, "clEnqueueAcquireGLObjects", Other;
    EnqueueReleaseGLObjects = 138, "clEnqueueReleaseGLObjects", Other;
    CreateCommandBufferKHR = 139, "clCreateCommandBufferKHR", Other;
    RetainCommandBufferKHR = 140, "clRetainCommandBufferKHR", Other;
    ReleaseCommandBufferKHR = 141, "clReleaseCommandBufferKHR", Other;
    FinalizeCommandBufferKHR = 142, "clFinalizeCommandBufferKHR", Other;
    EnqueueCommandBufferKHR = 143, "clEnqueueCommandBufferKHR", Other;
    CommandNDRangeKernelKHR = 144, "clCommandNDRangeKernelKHR", Other;
    CommandBarrierWithWaitListKHR = 145, "clCommandBarrierWithWaitListKHR", Other;
    CommandCopyBufferKHR = 146, "clCommandCopyBufferKHR", Other;
    CommandCopyBufferRectKHR = 147, "clCommandCopyBufferRectKHR", Other;
    CommandCopyBufferToImageKHR = 148, "clCommandCopyBufferToImageKHR", Other;
    CommandCopyImageKHR = 149, "clCommandCopyImageKHR", Other;
    CommandCopyImageToBufferKHR = 150, "clCommandCopyImageToBufferKHR", Other;
    CommandFillBufferKHR = 151, "clCommandFillBufferKHR", Other;
    CommandFillImageKHR = 152, "clCommandFillImageKHR", Other;
    CommandSVMMemcpyKHR = 153, "clCommandSVMMemcpyKHR", Other;
    CommandSVMMemFillKHR = 154, "clCommandSVMMemFillKHR", Other;
    HostMemAllocINTEL = 155, "clHostMemAllocINTEL", Create;
    DeviceMemAllocINTEL = 156, "clDeviceMemAllocINTEL", Create;
    SharedMemAllocINTEL = 157, "clSharedMemAllocINTEL", Create;
    MemFreeINTEL = 158, "clMemFreeINTEL", Release;
    MemBlockingFreeINTEL = 159, "clMemBlockingFreeINTEL", Release;
    GetMemAllocInfoINTEL = 160, "clGetMemAllocInfoINTEL", Other;
    SetKernelArgMemPointerINTEL = 161, "clSetKernelArgMemPointerINTEL", Other;
    EnqueueMemcpyINTEL = 162, "clEnqueueMemcpyINTEL", Other;
    EnqueueMemFillINTEL = 163, "clEnqueueMemFillINTEL", Other;
    EnqueueMemsetINTEL = 164, "clEnqueueMemsetINTEL", Other;
    EnqueueMigrateMemINTEL = 165, "clEnqueueMigrateMemINTEL", Other;
    EnqueueMemAdviseINTEL = 166, "clEnqueueMemAdviseINTEL", Other;
    BufferedLaunch = 167, "launch in a command buffer", Other;
}
