/* Compiles and links in two steps, and compiles without optimisation. */
#include "common.h"

int main(int argc, char **argv) {
    begin(argc, argv);
    int n = gpu ? 960 * 540 : 160 * 120;
    const char *text = GRIND;
    cl_program object = NEW(clCreateProgramWithSource(ctx, 1, &text, NULL, &err));
    OK(clCompileProgram(object, 1, &dev, slow ? "-cl-opt-disable" : "", 0, NULL, NULL, NULL, NULL));
    cl_kernel k = KERNEL(NEW(clLinkProgram(ctx, 1, &dev, "", 1, &object, NULL, NULL, &err)), "denoise");
    cl_mem a = BUFFER(n), b = BUFFER(n);
    u8 *video = film(n), *out = touched(n);
    ARGS(k, a, b, gpu ? 4000 : 60);
    for (int f = 0; frame(f, 24); f++) {
        SEND(a, n, shot(video, f));
        RUN1(k, n);
        READ(b, n, out);
        checksum += sample(out, n);
    }
    return end();
}
