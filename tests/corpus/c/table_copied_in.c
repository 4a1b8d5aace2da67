/* Makes a buffer of the same large colour table for each picture. */
#include "common.h"
enum { N = 640 * 360, TABLE = 12 << 20 };
static const char *text = SOURCE(kernel void grade(global uchar *a, global const uchar *table) {
    int i = get_global_id(0); a[i] = table[a[i] << 15]; });

int main(int argc, char **argv) {
    begin(argc, argv);
    cl_kernel k = KERNEL(BUILD(text, ""), "grade");
    cl_mem a = BUFFER(N), table = NULL;
    u8 *video = film(N), *colours = film(TABLE), *out = touched(N);
    for (int f = 0; frame(f, 60); f++) {
        if (slow && table) OK(clReleaseMemObject(table));
        if (slow || !table) table = NEW(clCreateBuffer(ctx, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, TABLE, colours, &err));
        SEND(a, N, shot(video, f));
        ARGS(k, a, table);
        RUN1(k, N);
        READ(a, N, out);
        checksum += sample(out, N);
    }
    return end();
}
