/* The few OpenCL 1.2 declarations that the corpus uses, so that it builds where no OpenCL headers are installed. */
#include <stddef.h>
#include <stdint.h>
typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_flags;
typedef struct platform *cl_platform_id;
typedef struct device *cl_device_id;
typedef struct context *cl_context;
typedef struct queue *cl_command_queue;
typedef struct mem *cl_mem;
typedef struct program *cl_program;
typedef struct kernel *cl_kernel;
typedef struct event *cl_event;
typedef struct { cl_uint order, type; } cl_image_format;
typedef struct { cl_uint type; size_t width, height, depth, array, row_pitch, slice_pitch; cl_uint mips, samples; cl_mem buffer; } cl_image_desc;
enum {
    CL_FALSE = 0, CL_TRUE = 1, CL_COMPLETE = 0, CL_DEVICE_TYPE_CPU = 2, CL_DEVICE_TYPE_GPU = 4, CL_DEVICE_NAME = 0x102B,
    CL_MEM_READ_WRITE = 1, CL_MEM_READ_ONLY = 4, CL_MEM_ALLOC_HOST_PTR = 16, CL_MEM_COPY_HOST_PTR = 32, CL_MAP_READ = 1, CL_MAP_WRITE = 2,
    CL_PROGRAM_BINARY_SIZES = 0x1165, CL_PROGRAM_BINARIES = 0x1166, CL_PROGRAM_BUILD_LOG = 0x1183, CL_KERNEL_FUNCTION_NAME = 0x1190,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3, CL_RGBA = 0x10B5, CL_UNSIGNED_INT8 = 0x10DA, CL_MEM_OBJECT_IMAGE2D = 0x10F1,
};
#define EVENTS cl_uint, const cl_event *, cl_event *
cl_int clGetPlatformIDs(cl_uint, cl_platform_id *, cl_uint *);
cl_int clGetDeviceIDs(cl_platform_id, cl_flags, cl_uint, cl_device_id *, cl_uint *);
cl_int clGetDeviceInfo(cl_device_id, cl_uint, size_t, void *, size_t *);
cl_context clCreateContext(const intptr_t *, cl_uint, const cl_device_id *, void *, void *, cl_int *);
cl_command_queue clCreateCommandQueue(cl_context, cl_device_id, cl_flags, cl_int *);
cl_mem clCreateBuffer(cl_context, cl_flags, size_t, void *, cl_int *);
cl_mem clCreateImage(cl_context, cl_flags, const cl_image_format *, const cl_image_desc *, void *, cl_int *);
cl_program clCreateProgramWithSource(cl_context, cl_uint, const char **, const size_t *, cl_int *);
cl_program clCreateProgramWithBinary(cl_context, cl_uint, const cl_device_id *, const size_t *, const unsigned char **, cl_int *, cl_int *);
cl_int clBuildProgram(cl_program, cl_uint, const cl_device_id *, const char *, void *, void *);
cl_int clCompileProgram(cl_program, cl_uint, const cl_device_id *, const char *, cl_uint, const cl_program *, const char **, void *, void *);
cl_program clLinkProgram(cl_context, cl_uint, const cl_device_id *, const char *, cl_uint, const cl_program *, void *, void *, cl_int *);
cl_int clGetProgramInfo(cl_program, cl_uint, size_t, void *, size_t *);
cl_int clGetProgramBuildInfo(cl_program, cl_device_id, cl_uint, size_t, void *, size_t *);
cl_kernel clCreateKernel(cl_program, const char *, cl_int *);
cl_int clCreateKernelsInProgram(cl_program, cl_uint, cl_kernel *, cl_uint *);
cl_int clGetKernelInfo(cl_kernel, cl_uint, size_t, void *, size_t *);
cl_int clSetKernelArg(cl_kernel, cl_uint, size_t, const void *);
cl_int clEnqueueNDRangeKernel(cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *, const size_t *, EVENTS);
cl_int clEnqueueWriteBuffer(cl_command_queue, cl_mem, cl_uint, size_t, size_t, const void *, EVENTS);
cl_int clEnqueueReadBuffer(cl_command_queue, cl_mem, cl_uint, size_t, size_t, void *, EVENTS);
cl_int clEnqueueWriteBufferRect(cl_command_queue, cl_mem, cl_uint, const size_t *, const size_t *, const size_t *, size_t, size_t, size_t, size_t, const void *, EVENTS);
cl_int clEnqueueWriteImage(cl_command_queue, cl_mem, cl_uint, const size_t *, const size_t *, size_t, size_t, const void *, EVENTS);
cl_int clEnqueueFillBuffer(cl_command_queue, cl_mem, const void *, size_t, size_t, size_t, EVENTS);
void *clEnqueueMapBuffer(cl_command_queue, cl_mem, cl_uint, cl_flags, size_t, size_t, EVENTS, cl_int *);
cl_int clEnqueueUnmapMemObject(cl_command_queue, cl_mem, void *, EVENTS);
cl_int clGetEventInfo(cl_event, cl_uint, size_t, void *, size_t *);
cl_int clWaitForEvents(cl_uint, const cl_event *);
cl_int clFlush(cl_command_queue);
cl_int clFinish(cl_command_queue);
cl_int clReleaseEvent(cl_event);
cl_int clReleaseMemObject(cl_mem);
cl_int clReleaseKernel(cl_kernel);
cl_int clReleaseProgram(cl_program);
cl_int clReleaseCommandQueue(cl_command_queue);
cl_int clReleaseContext(cl_context);
