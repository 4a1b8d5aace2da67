/* A library that Python programs call through ctypes, which lets go of the interpreter lock. */
#include "common.h"

static cl_command_queue queue;
static cl_kernel kernel;

/* The first call sets things up. */
void launch_and_wait(void) {
    if (!queue) {
        set_up();
        queue = clCreateCommandQueue(context, devices[0], 0, NULL);
        kernel = clCreateKernel(program, "idle", NULL);
    }
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    OK(clFinish(queue));
}
