/* Healthy: uploads on one queue and works on another, so it has to wait between them. */
#include "common.h"
enum { W = 1280, H = 720 };

int main(int argc, char **argv) {
    begin(argc, argv);
    cl_command_queue uploads = QUEUE();
    cl_kernel k = KERNEL(BUILD(GRIND, ""), "denoise");
    cl_mem a = BUFFER(W * H), b = BUFFER(W * H);
    u8 *video = film(W * H), *out = touched(W * H);
    ARGS(k, a, b, gpu ? 4000 : 8);
    for (int f = 0; frame(f, 40); f++) {
        OK(clEnqueueWriteBuffer(uploads, a, CL_FALSE, 0, W * H, shot(video, f), 0, NULL, NULL));
        OK(clFinish(uploads));
        RUN1(k, W * H);
        READ(b, W * H, out);
        checksum += sample(out, W * H);
    }
    return end();
}
