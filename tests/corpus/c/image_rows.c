/* Sends an image to the device one row at a time. */
#include "common.h"
enum { W = 320, H = 720, PITCH = 4 * W };
static const char *text = SOURCE(kernel void gray(read_only image2d_t in, global uchar *b, int w) {
    int x = get_global_id(0), y = get_global_id(1);
    uint4 v = read_imageui(in, (int2)(4 * x, 4 * y));
    b[y * w + x] = (v.x + 2 * v.y + v.z) >> 2; });

int main(int argc, char **argv) {
    begin(argc, argv);
    cl_kernel k = KERNEL(BUILD(text, ""), "gray");
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.type = CL_MEM_OBJECT_IMAGE2D, .width = W, .height = H};
    cl_mem image = NEW(clCreateImage(ctx, CL_MEM_READ_ONLY, &format, &shape, NULL, &err));
    cl_mem b = BUFFER(W * H / 16);
    u8 *video = film(PITCH * H), *out = touched(W * H / 16);
    ARGS(k, image, b, (int)W / 4);
    for (int f = 0, rows = slow ? 1 : H; frame(f, 30); f++) {
        for (int y = 0; y < H; y += rows) {
            const u8 *from = shot(video, f) + y * PITCH;
            OK(clEnqueueWriteImage(q, image, CL_TRUE, SIZE(0, y, 0), SIZE(W, rows, 1), 0, 0, from, 0, NULL, NULL));
        }
        RUN2(k, W / 4, H / 4);
        READ(b, W * H / 16, out);
        checksum += sample(out, W * H / 16);
    }
    return end();
}
