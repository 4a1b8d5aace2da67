// Resizing, a pixel to a work-item. The host works out each new column's and row's two sources and the
// second one's weight in 2048ths, because that takes doubles, which many devices lack.

typedef struct { int first, second, weight; } Tap;

__kernel void resize_nearest(__global const uchar *src, __global uchar *dst, __global const Tap *columns,
                             __global const Tap *rows, int width, int height, int new_width, int new_height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= new_width || y >= new_height) return;
    src += (rows[y].first * width + columns[x].first) * CHANNELS;
    for (int c = 0; c < CHANNELS; c++) dst[(y * new_width + x) * CHANNELS + c] = src[c];
}

INLINE int blend(int first, int second, int weight) { return first * 2048 + (second - first) * weight; }

__kernel void resize_linear(__global const uchar *src, __global uchar *dst, __global const Tap *columns,
                            __global const Tap *rows, int width, int height, int new_width, int new_height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= new_width || y >= new_height) return;
    Tap column = columns[x], row = rows[y];
    __global const uchar *upper = src + row.first * width * CHANNELS, *lower = src + row.second * width * CHANNELS;
    for (int c = 0; c < CHANNELS; c++) {
        int left = column.first * CHANNELS + c, right = column.second * CHANNELS + c;
        int above = blend(upper[left], upper[right], column.weight);
        int sum = blend(above, blend(lower[left], lower[right], column.weight), row.weight);
        dst[(y * new_width + x) * CHANNELS + c] = (sum + (1 << 21)) >> 22;
    }
}
