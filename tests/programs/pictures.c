/* Uploads a colour picture, makes floats of its red, and bytes of those again. It checks each result itself.
 * Usage: pictures block|event|map|image|unordered FRAMES */
#include <unistd.h>

#include "common.h"

enum { WIDTH = 120, HEIGHT = 80, PIXELS = WIDTH * HEIGHT };

static const char *KERNELS =
    "#define AT (get_global_id(1) * get_global_size(0) + get_global_id(0))\n"
    "kernel void scale(global float *to, global const uchar *from) { to[AT] = AT ? from[3 * AT] / 4.0f : NAN; }\n"
    "kernel void invert(global const float *from, global uchar *to) { to[AT] = AT ? 255 - 4 * from[AT] : 0; }\n";

int main(int argc, char **argv) {
    MUST(argc == 3);
    const char *mode = argv[1];
    static unsigned char colour[3 * PIXELS], gray[PIXELS];
    for (int n = 0; n < PIXELS; n++) {
        int x = n % WIDTH, y = n / WIDTH;
        colour[3 * n] = x + y, colour[3 * n + 1] = 2 * x, colour[3 * n + 2] = 250 - 3 * y;
    }

    SOURCE = KERNELS;
    set_up();
    cl_command_queue_properties order = strcmp(mode, "unordered") ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_command_queue queue = clCreateCommandQueue(context, devices[0], order, NULL);
    cl_kernel scale = clCreateKernel(program, "scale", NULL), invert = clCreateKernel(program, "invert", NULL);
    cl_mem input = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof colour, NULL, NULL);
    cl_mem floats = clCreateBuffer(context, CL_MEM_READ_WRITE, PIXELS * sizeof(float), NULL, NULL);
    cl_mem output = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof gray, NULL, NULL);
    cl_image_format format = {CL_R, CL_UNORM_INT8};
    cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT};
    cl_mem image = clCreateImage(context, CL_MEM_READ_WRITE, &format, &description, NULL, NULL);
    OK(clSetKernelArg(scale, 0, sizeof floats, &floats) | clSetKernelArg(scale, 1, sizeof input, &input));
    OK(clSetKernelArg(invert, 0, sizeof floats, &floats) | clSetKernelArg(invert, 1, sizeof output, &output));

    size_t origin[3] = {0}, size[3] = {WIDTH, HEIGHT, 1};
    for (int frame = atoi(argv[2]); frame > 0; frame--) {
        OK(clEnqueueWriteBuffer(queue, input, CL_TRUE, 0, sizeof colour, colour, 0, NULL, NULL));
        OK(clEnqueueNDRangeKernel(queue, scale, 2, NULL, size, NULL, 0, NULL, NULL));
        if (order) OK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
        OK(clEnqueueNDRangeKernel(queue, invert, 2, NULL, size, NULL, 0, NULL, NULL));
        if (order) OK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));

        if (!strcmp(mode, "event")) {
            cl_event read;
            OK(clEnqueueReadBuffer(queue, output, CL_FALSE, 0, sizeof gray, gray, 0, NULL, &read));
            OK(clWaitForEvents(1, &read) | clReleaseEvent(read));
        } else if (!strcmp(mode, "map")) {
            void *map = clEnqueueMapBuffer(queue, output, CL_TRUE, CL_MAP_READ, 0, sizeof gray, 0, NULL, NULL, NULL);
            memcpy(gray, map, sizeof gray);
            OK(clEnqueueUnmapMemObject(queue, output, map, 0, NULL, NULL));
        } else if (!strcmp(mode, "image")) {
            OK(clEnqueueCopyBufferToImage(queue, output, image, 0, origin, size, 0, NULL, NULL));
            OK(clEnqueueReadImage(queue, image, CL_TRUE, origin, size, 0, 0, gray, 0, NULL, NULL));
        } else {
            OK(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof gray, gray, 0, NULL, NULL));
        }
        for (int n = 1; n < PIXELS; n++) MUST(gray[n] == 255 - colour[3 * n]);
        memset(gray, 0, sizeof gray);
        usleep(10000);
    }
}
