/* Stands for a board's OpenCL library: no loader and no layers. It passes calls straight to PoCL, and says so. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

static cl_platform_id platform;

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    void *(*find)(const char *) = dlsym(dlopen("libpocl.so.2", RTLD_NOW), "clGetExtensionFunctionAddress");
    ((cl_int(*)(cl_uint, cl_platform_id *, cl_uint *))find("clIcdGetPlatformIDsKHR"))(1, &platform, NULL);
    puts("the vendor's library");
    if (room > 0) *platforms = platform;
    *count = 1;
    return CL_SUCCESS;
}

/* No function takes more than nine words here, and passing too many does no harm. */
typedef intptr_t W;
#define PASS_ON(name) \
    W pass_##name(W a, W b, W c, W d, W e, W f, W g, W h, W i) __asm__(#name); \
    W pass_##name(W a, W b, W c, W d, W e, W f, W g, W h, W i) { \
        void *function = (*(cl_icd_dispatch **)platform)->name; \
        return ((W(*)(W, W, W, W, W, W, W, W, W))function)(a, b, c, d, e, f, g, h, i); \
    }
PASS_ON(clGetPlatformInfo) PASS_ON(clGetDeviceIDs) PASS_ON(clGetDeviceInfo) PASS_ON(clCreateContext)
PASS_ON(clCreateProgramWithSource) PASS_ON(clBuildProgram) PASS_ON(clCreateKernel) PASS_ON(clSetKernelArg)
PASS_ON(clCreateCommandQueue) PASS_ON(clGetCommandQueueInfo) PASS_ON(clCreateBuffer) PASS_ON(clCreateUserEvent)
PASS_ON(clEnqueueWriteBuffer) PASS_ON(clEnqueueReadBuffer) PASS_ON(clEnqueueNDRangeKernel) PASS_ON(clEnqueueTask)
PASS_ON(clGetEventInfo) PASS_ON(clGetEventProfilingInfo) PASS_ON(clRetainEvent) PASS_ON(clReleaseEvent)
PASS_ON(clReleaseMemObject) PASS_ON(clReleaseKernel) PASS_ON(clReleaseCommandQueue)
