/* Uses each kind of object and command once, and prints all that could give a tracer away. Needs two devices. */
#include "common.h"

static cl_mem spare;

static void CL_CALLBACK release_spare(cl_mem memory, void *data) {
    printf("destructor got its data: %d\n", memory && data == &spare);
    OK(clReleaseMemObject(spare));
}

static void show_queue(cl_command_queue queue) {
    cl_command_queue_properties bits;
    cl_queue_properties list[3] = {0};
    size_t bytes = 0;
    cl_ulong stamp;
    cl_event event;
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL));
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &bytes));
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
    OK(clWaitForEvents(1, &event));
    cl_int status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof stamp, &stamp, NULL);
    printf("bits %d, list of %zu bytes with %d, profiling %d\n", (int)bits, bytes, (int)list[1], status);
    OK(clReleaseEvent(event));
}

static void programs(void) {
    const char *broken = "kernel void broken() { no_such_thing(); }";
    cl_program bad = clCreateProgramWithSource(context, 1, &broken, NULL, NULL);
    printf("broken build %d\n", clBuildProgram(bad, 1, devices, NULL, NULL, NULL));
    cl_program part = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    OK(clCompileProgram(part, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program linked = clLinkProgram(context, 0, NULL, NULL, 1, &part, NULL, NULL, NULL);
    cl_kernel kernels[2];
    OK(clCreateKernelsInProgram(linked, 2, kernels, NULL));
    OK(clRetainKernel(kernels[0]) | clReleaseKernel(kernels[0]) | clReleaseKernel(kernels[1]));
    printf("no such kernel: %d\n", !clCreateKernel(program, "absent", NULL));
}

int main(void) {
    static int data[COUNT] = {5};
    size_t global = COUNT, local = 64, awkward = 1000, origin[3] = {0}, region[3] = {32, 16, 1};
    set_up();
    MUST(device_count == 2);
    programs();
    cl_queue_properties unordered[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    cl_command_queue queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    cl_command_queue other = clCreateCommandQueueWithProperties(context, devices[1], unordered, NULL);
    show_queue(queue);
    show_queue(other);
    show_queue(clCreateCommandQueueWithProperties(context, devices[0], NULL, NULL));
    show_queue(clCreateCommandQueue(context, devices[0], CL_QUEUE_PROFILING_ENABLE, NULL));

    cl_mem from = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, data, NULL);
    cl_mem to = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, BYTES, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    cl_event copied, gate = clCreateUserEvent(context, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof from, &from) | clSetKernelArg(kernel, 1, sizeof to, &to));
    OK(clEnqueueCopyBuffer(other, from, to, 0, 0, BYTES, 1, &gate, &copied));
    OK(clEnqueueNDRangeKernel(other, kernel, 1, NULL, &global, &local, 1, &copied, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(other));
    printf("bad launch %d\n", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &awkward, 0, NULL, NULL));
    int *mapped = clEnqueueMapBuffer(queue, to, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
    printf("sum %d\n", mapped[0]);
    OK(clEnqueueUnmapMemObject(queue, to, mapped, 0, NULL, NULL));

    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 32, .image_height = 16};
    cl_mem image = clCreateImage(context, CL_MEM_READ_WRITE, &format, &shape, NULL, NULL);
    OK(clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, data, 0, NULL, NULL));
    OK(clEnqueueReadBufferRect(queue, from, CL_TRUE, origin, origin, region, 64, 0, 0, 0, data, 0, NULL, NULL));

    char *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared + 128, data, 100, 0, NULL, NULL));
    clSVMFree(context, shared);

    cl_mem doomed = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    spare = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    OK(clSetMemObjectDestructorCallback(doomed, release_spare, &spare) | clReleaseMemObject(doomed));
    return 0;
}
