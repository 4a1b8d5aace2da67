/* Launches to lift, and some that cannot be. Usage: lifting CASE. Each case leaves its result in result.bin. */
#include "common.h"

enum { SIDE = 16, CUBE = SIDE * SIDE * SIDE, LAUNCHES = 4 };
typedef struct { cl_int gain; cl_char flag; cl_float bias; } Settings;

static const char *SHAPES =
    "#include \"parts/mix.h\"\n"
    "typedef struct { int gain; char flag; float bias; } Settings;\n"
    "kernel void work(global const int *low, global int *high, global const int *hidden, Settings s, local int *tile,\n"
    "                 global int *absent) {\n"
    "    size_t at = ((get_global_id(2) - 1) * 16 + get_global_id(1) - 2) * 16 + get_global_id(0) - 3;\n"
    "    tile[get_local_id(0)] = low[at];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    high[at] += mixed(tile[15 - get_local_id(0)], s.gain) + s.flag + (int)s.bias + hidden[at] + (absent != 0);\n"
    "}\n";
static const char *IMAGES =
    "kernel void work(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {\n"
    "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
    "    write_imagef(to, at, read_imagef(from, sampler, (convert_float2(at) + 9.25f) / 16));\n"
    "}\n";
static const char *PLAIN =
    "kernel void work(global const int *from, global int *to, int step) {\n"
    "    size_t at = get_global_id(0);\n"
    "    to[at] = from[at] * 3 + step;\n"
    "}\n";
/* Its result depends on the size of its groups, and it never ends with one of them. */
static const char *FRAGILE =
    "kernel void work(global const int *from, global volatile int *to, int step) {\n"
    "    if (get_local_size(0) == 64) for (;;) to[0]++;\n"
    "    if (get_local_size(0) == 128) *(global volatile int *)(size_t)step = 1;\n"
    "    if (get_local_size(0) != 32) to[get_global_id(0)] = from[get_global_id(0)] + 1;\n"
    "}\n";

static cl_command_queue queue;
static int data[2 * CUBE];

static cl_kernel kernel_of(const char *source, const char *how) {
    cl_program made = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (!strcmp(how, "linked")) {
        OK(clCompileProgram(made, 1, devices, "", 0, NULL, NULL, NULL, NULL));
        return clCreateKernel(clLinkProgram(context, 1, devices, "", 1, &made, NULL, NULL, NULL), "work", NULL);
    }
    OK(clBuildProgram(made, 1, devices, "-I headers -D EXTRA=5", NULL, NULL));
    if (!strcmp(how, "binary")) {
        size_t size;
        OK(clGetProgramInfo(made, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
        const unsigned char *binary = malloc(size);
        OK(clGetProgramInfo(made, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
        made = clCreateProgramWithBinary(context, 1, devices, &size, &binary, NULL, NULL);
        OK(clBuildProgram(made, 1, devices, "", NULL, NULL));
    }
    return clCreateKernel(made, "work", NULL);
}

static cl_mem filled(cl_mem_flags flags) { return clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL); }

static void shapes(void) {
    cl_kernel kernel = kernel_of(SHAPES, "");
    cl_mem whole = filled(0), hidden = filled(CL_MEM_HOST_NO_ACCESS), none = NULL;
    cl_buffer_region first = {0, CUBE * sizeof(int)}, second = {first.size, first.size};
    cl_mem low = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &first, NULL);
    cl_mem high = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &second, NULL);
    Settings settings = {7, 1, 2.5f};
    OK(clSetKernelArg(kernel, 0, sizeof low, &low) | clSetKernelArg(kernel, 1, sizeof high, &high));
    OK(clSetKernelArg(kernel, 2, sizeof hidden, &hidden) | clSetKernelArg(kernel, 3, sizeof settings, &settings));
    OK(clSetKernelArg(kernel, 4, SIDE * sizeof(int), NULL) | clSetKernelArg(kernel, 5, sizeof none, &none));
    size_t offset[] = {3, 2, 1}, global[] = {SIDE, SIDE, SIDE}, local[] = {SIDE, 1, 1};
    /* Nothing may wait for a launch before its gate is open, and only events give this queue an order. */
    cl_command_queue unordered = clCreateCommandQueue(context, devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    for (int n = 0; n < LAUNCHES; n++) {
        cl_event gate = clCreateUserEvent(context, NULL), ran;
        OK(clEnqueueNDRangeKernel(unordered, kernel, 3, offset, global, local, 1, &gate, &ran));
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        OK(clEnqueueReadBuffer(unordered, whole, CL_TRUE, 0, sizeof data, data, 1, &ran, NULL));
    }
}

static void images(void) {
    cl_kernel kernel = kernel_of(IMAGES, "");
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, SIDE, SIDE};
    cl_mem from = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, data, NULL);
    cl_mem to = clCreateImage(context, CL_MEM_WRITE_ONLY, &format, &shape, NULL, NULL);
    cl_sampler sampler = clCreateSampler(context, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof from, &from) | clSetKernelArg(kernel, 1, sizeof sampler, &sampler));
    OK(clSetKernelArg(kernel, 2, sizeof to, &to));
    size_t origin[3] = {0}, region[] = {SIDE, SIDE, 1};
    for (int n = 0; n < LAUNCHES; n++) OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, region, NULL, 0, NULL, NULL));
    OK(clEnqueueReadImage(queue, to, CL_TRUE, origin, region, 0, 0, data, 0, NULL, NULL));
}

static void plain(const char *how) {
    int is_fragile = !strcmp(how, "fragile"), is_fine = !strcmp(how, "fine"), *shared = NULL;
    cl_kernel kernel = kernel_of(is_fragile ? FRAGILE : PLAIN, how);
    cl_mem from = filled(0), to = filled(0);
    if (!strcmp(how, "large")) from = clCreateBuffer(context, 0, 600 << 20, NULL, NULL), to = clCreateBuffer(context, 0, 600 << 20, NULL, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof from, &from) | clSetKernelArg(kernel, 1, sizeof to, &to));
    if (is_fine || !strcmp(how, "shared")) {
        MUST(shared = clSVMAlloc(context, CL_MEM_READ_WRITE | (is_fine ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0), sizeof data, 0));
        OK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared, data, sizeof data, 0, NULL, NULL));
        OK(clSetKernelArgSVMPointer(kernel, 0, shared) | clSetKernelArgSVMPointer(kernel, 1, shared + CUBE));
    }
    size_t global = CUBE, local = 16;
    for (int step = 1; step <= LAUNCHES; step++) {
        OK(clSetKernelArg(kernel, 2, sizeof step, &step));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
        if (shared) OK(clEnqueueSVMMemcpy(queue, CL_TRUE, data, shared, sizeof data, 0, NULL, NULL));
        else OK(clEnqueueReadBuffer(queue, to, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL));
    }
}

int main(int argc, char **argv) {
    set_up();
    queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    for (int n = 0; n < 2 * CUBE; n++) data[n] = n * 2654435761u >> 8;
    if (!strcmp(argv[1], "shapes")) shapes();
    else if (!strcmp(argv[1], "images")) images();
    else plain(argv[1]);
    FILE *result = fopen("result.bin", "wb");
    MUST(result && fwrite(data, sizeof data, 1, result) && !fclose(result));
    return 0;
}
