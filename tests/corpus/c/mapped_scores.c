/* Scores many candidates for each picture, and maps each score as soon as it is there. */
#include "common.h"
enum { N = 320 * 240, CANDIDATES = 100 };
static const char *text = SOURCE(kernel void score(global const uchar *a, global int *scores, int n) {
    int sum = 0;
    for (int i = 0; i < 64; i++) sum += a[n * 701 + i];
    scores[n] = sum; });

static void take(cl_mem scores, int first, int count) {
    int *p = NEW(clEnqueueMapBuffer(q, scores, CL_TRUE, CL_MAP_READ, 4 * first, 4 * count, 0, NULL, NULL, &err));
    for (int n = 0; n < count; n++) checksum += p[n];
    OK(clEnqueueUnmapMemObject(q, scores, p, 0, NULL, NULL));
}

int main(int argc, char **argv) {
    begin(argc, argv);
    cl_kernel k = KERNEL(BUILD(text, ""), "score");
    cl_mem a = BUFFER(N), scores = BUFFER(4 * CANDIDATES);
    u8 *video = film(N);
    for (int f = 0; frame(f, 60); f++) {
        SEND(a, N, shot(video, f));
        for (int n = 0; n < CANDIDATES; n++) {
            ARGS(k, a, scores, n);
            RUN1(k, 1);
            if (slow) take(scores, n, 1);
        }
        if (!slow) take(scores, 0, CANDIDATES);
    }
    return end();
}
