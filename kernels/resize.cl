// Resizing, RUN pixels of a row to a work-item. The host works out each new column's and row's two sources
// and the second one's weight in 2048ths, because that takes doubles, which many devices lack.

typedef struct { int first, second, weight; } Tap;

INLINE int blend(int first, int second, int weight) { return first * 2048 + (second - first) * weight; }

INLINE void resize(__global const uchar *src, __global uchar *dst, __global const Tap *columns,
                   __global const Tap *rows, int width, int new_width, int new_height, bool is_linear) {
    int x = get_global_id(0) * RUN, y = get_global_id(1), end = min(x + RUN, new_width);
    if (x >= new_width || y >= new_height) return;
    Tap row = rows[y];
    __global const uchar *upper = src + row.first * width * CHANNELS, *lower = src + row.second * width * CHANNELS;
    for (dst += (y * new_width + x) * CHANNELS; x < end; x++, dst += CHANNELS) {
        Tap column = columns[x];
        size_t left = column.first * CHANNELS, right = column.second * CHANNELS;
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
            int above = blend(upper[left + c], upper[right + c], column.weight);
            int below = blend(lower[left + c], lower[right + c], column.weight);
            dst[c] = is_linear ? (blend(above, below, row.weight) + (1 << 21)) >> 22 : upper[left + c];
        }
    }
}

__kernel void resize_nearest(__global const uchar *src, __global uchar *dst, __global const Tap *columns,
                             __global const Tap *rows, int width, int height, int new_width, int new_height) {
    resize(src, dst, columns, rows, width, new_width, new_height, false);
}

__kernel void resize_linear(__global const uchar *src, __global uchar *dst, __global const Tap *columns,
                            __global const Tap *rows, int width, int height, int new_width, int new_height) {
    resize(src, dst, columns, rows, width, new_width, new_height, true);
}
