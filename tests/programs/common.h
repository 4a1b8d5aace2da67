/* Sets up PoCL and one kernel for the C programs that the tests trace. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MUST(condition) \
    do { \
        if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(99); \
    } while (0)
#define OK(call) MUST((call) == CL_SUCCESS)

enum { COUNT = 1024, BYTES = COUNT * sizeof(int) };

static const char *SOURCE =
    "kernel void add(global const int *from, global int *to) { to[get_global_id(0)] += from[get_global_id(0)]; }\n"
    "kernel void idle(void) {}\n";
static cl_device_id devices[4];
static cl_uint device_count;
static cl_context context;
static cl_program program;

static void set_up(void) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    OK(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint n = 0; n < count; n++) {
        char name[256];
        OK(clGetPlatformInfo(platforms[n], CL_PLATFORM_NAME, sizeof name, name, NULL));
        if (strstr(name, "Portable")) OK(clGetDeviceIDs(platforms[n], CL_DEVICE_TYPE_ALL, 4, devices, &device_count));
    }
    MUST(context = clCreateContext(NULL, device_count, devices, NULL, NULL, NULL));
    MUST(program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, "-D UNUSED=1", NULL, NULL));
}

/* Each frame is an upload, two launches and a download. Returns a number that depends on all of them. */
static int run_frames(cl_device_id device, int frames) {
    int data[COUNT] = {0};
    size_t global = COUNT;
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    cl_mem from = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    cl_mem to = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof from, &from));
    OK(clSetKernelArg(kernel, 1, sizeof to, &to));
    for (int frame = 0; frame < frames; frame++) {
        data[0] = 1;
        OK(clEnqueueWriteBuffer(queue, from, CL_FALSE, 0, BYTES / 2, data, 0, NULL, NULL));
        for (int n = 0; n < 2; n++) OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
        OK(clEnqueueReadBuffer(queue, to, CL_TRUE, 0, BYTES, data, 0, NULL, NULL));
    }
    OK(clReleaseMemObject(from) | clReleaseMemObject(to) | clReleaseKernel(kernel) | clReleaseCommandQueue(queue));
    return data[0];
}
