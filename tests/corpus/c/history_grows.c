/* A tracker whose host code goes through a history that is never pruned. */
#include "common.h"
enum { W = 320, H = 240, FRAMES = 200, PER_FRAME = 20000 };

int main(int argc, char **argv) {
    begin(argc, argv);
    cl_kernel k = KERNEL(BUILD(BLUR3, ""), "blur3");
    cl_mem a = BUFFER(W * H), b = BUFFER(W * H);
    u8 *video = film(W * H), *out = touched(W * H);
    volatile u8 *history = touched(FRAMES * PER_FRAME);
    ARGS(k, a, b, (int)W, (int)H);
    for (int f = 0; frame(f, FRAMES); f++) {
        SEND(a, W * H, shot(video, f));
        RUN2(k, W, H);
        READ(b, W * H, out);
        for (int n = slow ? 0 : f * PER_FRAME; n < (f + 1) * PER_FRAME; n++) history[n] += 1;
        checksum += sample(out, W * H);
    }
    return end();
}
