/* A layer that makes a driver as narrow as a board's. BOARD lists what it lacks:
 *
 *   registers  every kernel's groups hold at most 48 work-items, though the device's hold more
 *   sides      groups are at most 8 wide and 2 high
 *   long       the embedded profile, without 64-bit integers
 *   1.2        OpenCL 1.1: its language and flags, and a crash in any later function, as behind a real loader
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KERNEL_LIMIT = 48 };
static const size_t SIDES[3] = {8, 2, 1};
static const cl_icd_dispatch *driver;
static cl_icd_dispatch layer;

static int lacks(const char *what) { return strstr(getenv("BOARD"), what) != NULL; }

static cl_int answer(const void *data, size_t bytes, size_t room, void *value, size_t *bytes_at) {
    if (value && room < bytes) return CL_INVALID_VALUE;
    if (value) memcpy(value, data, bytes);
    if (bytes_at) *bytes_at = bytes;
    return CL_SUCCESS;
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *bytes_at) {
    const char *text = NULL;
    if (name == CL_DEVICE_MAX_WORK_ITEM_SIZES && lacks("sides")) return answer(SIDES, sizeof SIDES, room, value, bytes_at);
    if (name == CL_DEVICE_PROFILE && lacks("long")) text = "EMBEDDED_PROFILE";
    if (name == CL_DEVICE_VERSION && lacks("1.2")) text = "OpenCL 1.1 board";
    if (text) return answer(text, strlen(text) + 1, room, value, bytes_at);
    return driver->clGetDeviceInfo(device, name, room, value, bytes_at);
}

static cl_int group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t room, void *value,
                         size_t *bytes_at) {
    size_t limit = KERNEL_LIMIT;
    if (name == CL_KERNEL_WORK_GROUP_SIZE && lacks("registers")) return answer(&limit, sizeof limit, room, value, bytes_at);
    return driver->clGetKernelWorkGroupInfo(kernel, device, name, room, value, bytes_at);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint count, const cl_event *list, cl_event *event) {
    size_t items = 1;
    for (cl_uint n = 0; local && n < dimensions; n++) {
        if (lacks("sides") && local[n] > SIDES[n]) return CL_INVALID_WORK_ITEM_SIZE;
        items *= local[n];
    }
    if (lacks("registers") && items > KERNEL_LIMIT) return CL_INVALID_WORK_GROUP_SIZE;
    return driver->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, list, event);
}

static cl_program from_source(cl_context context, cl_uint count, const char **texts, const size_t *lengths, cl_int *status) {
    if (!lacks("long") || count != 1) return driver->clCreateProgramWithSource(context, count, texts, lengths, status);
    const char *both[] = {"#pragma GCC poison long long2 long4 long8 long16 ulong ulong2 ulong4 ulong8 ulong16\n", texts[0]};
    size_t both_lengths[] = {strlen(both[0]), lengths ? lengths[0] : 0};
    return driver->clCreateProgramWithSource(context, 2, both, both_lengths, status);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                    void (*notify)(cl_program, void *), void *data) {
    char old[4096];
    if (!options) options = "";
    if (strstr(options, "-cl-std=CL1.2") || strstr(options, "-cl-kernel-arg-info")) return CL_INVALID_BUILD_OPTIONS;
    snprintf(old, sizeof old, "-cl-std=CL1.1 %s", options);
    return driver->clBuildProgram(program, count, devices, old, notify, data);
}

static void *map(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset, size_t bytes,
                 cl_uint count, const cl_event *list, cl_event *event, cl_int *status) {
    if (flags & CL_MAP_WRITE_INVALIDATE_REGION) return *status = CL_INVALID_VALUE, NULL;
    return driver->clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, bytes, count, list, event, status);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *bytes_at) {
    cl_uint version = 100;
    return name == CL_LAYER_API_VERSION ? answer(&version, sizeof version, room, value, bytes_at) : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_at, const cl_icd_dispatch **table_at) {
    size_t known = sizeof layer / sizeof(void *);
    *count_at = count < known ? count : known;
    driver = target;
    memcpy(&layer, target, *count_at * sizeof(void *));
    layer.clGetDeviceInfo = device_info;
    layer.clGetKernelWorkGroupInfo = group_info;
    layer.clEnqueueNDRangeKernel = launch;
    layer.clCreateProgramWithSource = from_source;
    if (lacks("1.2")) {
        layer.clBuildProgram = build;
        layer.clEnqueueMapBuffer = map;
        for (void **later = (void **)&layer.clCreateSubDevices; later < (void **)&layer + *count_at; later++) *later = abort;
    }
    *table_at = &layer;
    return CL_SUCCESS;
}
