/* A loader with layers, on top of the system's. It offers what `windows.c` calls, and notes its layer in a file. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>
#include <windows.h>

#define FUNCTIONS(each)                                                                                               \
    each(clGetPlatformIDs) each(clGetPlatformInfo) each(clGetDeviceIDs) each(clGetDeviceInfo) each(clCreateContext)   \
    each(clGetContextInfo) each(clCreateProgramWithSource) each(clBuildProgram) each(clGetProgramInfo)                \
    each(clGetProgramBuildInfo) each(clCreateCommandQueue) each(clGetCommandQueueInfo) each(clCreateKernel)           \
    each(clGetKernelInfo) each(clGetKernelWorkGroupInfo) each(clCreateBuffer) each(clGetMemObjectInfo)                \
    each(clSetKernelArg) each(clEnqueueWriteBuffer) each(clEnqueueNDRangeKernel) each(clEnqueueReadBuffer)            \
    each(clGetEventInfo) each(clGetEventProfilingInfo) each(clRetainEvent) each(clReleaseEvent)                       \
    each(clReleaseMemObject) each(clReleaseKernel) each(clReleaseCommandQueue)

static cl_icd_dispatch driver;
static const cl_icd_dispatch *top;

static void load(void) {
    char path[MAX_PATH];
    GetSystemDirectoryA(path, sizeof path);
    HMODULE system = LoadLibraryA(strcat(path, "\\OpenCL.dll"));
#define FIND(name) driver.name = (void *)GetProcAddress(system, #name);
    FUNCTIONS(FIND)
    top = &driver;
    const char *layer = getenv("OPENCL_LAYERS");
    pfn_clInitLayer init = layer ? (void *)GetProcAddress(LoadLibraryA(layer), "clInitLayer") : NULL;
    cl_uint count;
    if (init && init(sizeof driver / sizeof(void *), &driver, &count, &top) == CL_SUCCESS) fclose(fopen("layered", "w"));
}

/* No function here has more than nine arguments, and on x86-64 each takes one word. */
#define ARGUMENTS(type) type a, type b, type c, type d, type e, type f, type g, type h, type i
#define FORWARD(name)                                                             \
    size_t forward_##name(ARGUMENTS(size_t)) __asm__(#name);                      \
    size_t forward_##name(ARGUMENTS(size_t)) {                                    \
        if (!top) load();                                                         \
        return ((size_t (*)(ARGUMENTS(size_t)))(void *)top->name)(ARGUMENTS());   \
    }
FUNCTIONS(FORWARD)
