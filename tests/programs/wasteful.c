/* Builds its program anew for each frame, and scales floats by it. With `endless` it never stops, and with `noisy`
 * each run has other input. */
#include "common.h"

#include <unistd.h>

static const char *SCALE = "#ifndef GAIN\n#define GAIN 2.0f\n#endif\n"
                           "kernel void scale(global float *a) { a[get_global_id(0)] *= GAIN; }\n";

int main(int count, char **arguments) {
    const char *mode = count > 1 ? arguments[1] : "";
    size_t global = COUNT, local = 4;
    float data[COUNT];
    set_up();
    cl_command_queue queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof data, NULL, NULL);
    for (int frame = 0; frame < 8 || !strcmp(mode, "endless"); frame++) {
        for (int n = 0; n < COUNT; n++) data[n] = frame + n + (strcmp(mode, "noisy") ? 0 : getpid());
        OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL));
        cl_program made = clCreateProgramWithSource(context, 1, &SCALE, NULL, NULL);
        OK(clBuildProgram(made, 0, NULL, "", NULL, NULL)); // build
        cl_kernel kernel = clCreateKernel(made, "scale", NULL);
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
        OK(clEnqueueReadBuffer(queue, buffer, frame % 2, 0, sizeof data, data, 0, NULL, NULL)); // read
        OK(clFinish(queue) | clReleaseKernel(kernel) | clReleaseProgram(made));
    }
    printf("%.0f\n", data[1]);
}
