/* Develops one large photo in many steps, each of which leaves its result on the host. */
#include "common.h"
enum { N = 32 << 20, STEPS = 120 };
static const char *text = SOURCE(kernel void develop(global uint *a, uint step) {
    int i = 64 * get_global_id(0); a[i] = a[i] * 3 + step; });

int main(int argc, char **argv) {
    begin(argc, argv);
    cl_kernel k = KERNEL(BUILD(text, ""), "develop");
    cl_mem a = BUFFER(N);
    u8 *photo = film(N);
    for (unsigned step = 0; step < STEPS; step++) {
        if (slow || step == 0) WRITE(a, N, photo);
        ARGS(k, a, step);
        RUN1(k, N / 256);
        if (slow || step == STEPS - 1) READ(a, N, photo);
    }
    checksum = sample(photo, N);
    return end_one_shot();
}
