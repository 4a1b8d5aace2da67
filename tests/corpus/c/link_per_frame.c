/* Compiles once, and links again for each picture. */
#include "common.h"
enum { W = 640, H = 360 };

int main(int argc, char **argv) {
    begin(argc, argv);
    const char *text = BLUR3;
    cl_program object = NEW(clCreateProgramWithSource(ctx, 1, &text, NULL, &err)), linked = NULL;
    OK(clCompileProgram(object, 1, &dev, "", 0, NULL, NULL, NULL, NULL));
    cl_mem a = BUFFER(W * H), b = BUFFER(W * H);
    u8 *video = film(W * H), *out = touched(W * H);
    for (int f = 0; frame(f, 12); f++) {
        if (slow && linked) OK(clReleaseProgram(linked));
        if (slow || !linked) linked = NEW(clLinkProgram(ctx, 1, &dev, "", 1, &object, NULL, NULL, &err));
        cl_kernel k = KERNEL(linked, "blur3");
        SEND(a, W * H, shot(video, f));
        ARGS(k, a, b, (int)W, (int)H);
        RUN2(k, W, H);
        READ(b, W * H, out);
        OK(clReleaseKernel(k));
        checksum += sample(out, W * H);
    }
    return end();
}
