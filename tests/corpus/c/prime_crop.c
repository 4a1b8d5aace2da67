/* Filters a crop whose width and height are both prime, and leaves the local size to the driver. */
#include "common.h"
enum { W = 1409, H = 1103, PADDED_W = 1472, PADDED_H = 1104 };
static const char *text = SOURCE(kernel void invert(global uchar *a, int w, int h) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < w && y < h) a[y * w + x] = 255 - a[y * w + x]; });

int main(int argc, char **argv) {
    begin(argc, argv);
    cl_kernel k = KERNEL(BUILD(text, ""), "invert");
    cl_mem a = BUFFER(W * H);
    u8 *video = film(W * H), *out = touched(W * H);
    ARGS(k, a, (int)W, (int)H);
    for (int f = 0; frame(f, 30); f++) {
        SEND(a, W * H, shot(video, f));
        for (int pass = 0; pass < 3; pass++) RUN2(k, slow ? W : PADDED_W, slow ? H : PADDED_H);
        READ(a, W * H, out);
        checksum += sample(out, W * H);
    }
    return end();
}
