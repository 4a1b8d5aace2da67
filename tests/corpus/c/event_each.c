/* Waits for the event of each pass before it queues the next. */
#include "common.h"
enum { W = 96, H = 64 };

int main(int argc, char **argv) {
    begin(argc, argv);
    cl_kernel k = KERNEL(BUILD(BLUR3, ""), "blur3");
    cl_mem m[2] = {BUFFER(W * H), BUFFER(W * H)};
    u8 *video = film(W * H), *out = touched(W * H);
    for (int f = 0; frame(f, 100); f++) {
        WRITE(m[0], W * H, shot(video, f));
        for (int pass = 0; pass < 60; pass++) {
            cl_event done;
            ARGS(k, m[pass & 1], m[~pass & 1], (int)W, (int)H);
            OK(clEnqueueNDRangeKernel(q, k, 2, NULL, SIZE(W, H), NULL, 0, NULL, &done));
            if (slow) OK(clWaitForEvents(1, &done));
            OK(clReleaseEvent(done));
        }
        READ(m[0], W * H, out);
        checksum += sample(out, W * H);
    }
    return end();
}
