// Gaussian and box blurs of SIZE x SIZE in one launch. A work-item takes a strip of ROWS rows: it sums
// across each row that the strip needs, once, and then down those sums.

#define RADIUS (SIZE / 2)

#ifdef GAUSSIAN
#define WEIGHT(i) weights[i]
#define TOTAL 65536u
#else
#define WEIGHT(i) (ushort)1
#define TOTAL (uint)(SIZE * SIZE)
#endif

INLINE void blur_strip(__global const uchar *src, __global uchar *dst, __constant ushort *weights, int x, int top,
                       int width, int height, bool inside) {
    ushortN across[ROWS + SIZE - 1];
    UNROLL_STRIP for (int r = 0; r < ROWS + SIZE - 1; r++) {
        __global const uchar *row = row_at(src, top + r - RADIUS, width, height);
        ushortN sum = 0;
        UNROLL for (int i = 0; i < SIZE; i++)
            sum += convert_ushortN(beside(row, x, i - RADIUS, width, inside)) * WEIGHT(i);
        across[r] = sum;
    }
    int row_bytes = width * CHANNELS;
    UNROLL_STRIP for (int r = 0; r < ROWS; r++) {
        uintN sum = TOTAL / 2;
        UNROLL for (int i = 0; i < SIZE; i++) sum += convert_uintN(across[r + i]) * (uint)WEIGHT(i);
        if (top + r < height)
            store(convert_ucharN(sum / TOTAL), dst + (top + r) * row_bytes + x, inside ? LANES : row_bytes - x);
    }
}

INLINE void blur(__global const uchar *src, __global uchar *dst, __constant ushort *weights, int width, int height) {
    int x = get_global_id(0) * LANES, top = get_global_id(1) * ROWS;
    if (x >= width * CHANNELS || top >= height) return;
    if (is_inside(x, RADIUS, RADIUS, width)) blur_strip(src, dst, weights, x, top, width, height, true);
    else blur_strip(src, dst, weights, x, top, width, height, false);
}

#ifdef GAUSSIAN
__kernel void gaussian(__global const uchar *src, __global uchar *dst, __constant ushort *weights, int width,
                       int height) {
    blur(src, dst, weights, width, height);
}
#else
__kernel void box(__global const uchar *src, __global uchar *dst, int width, int height) {
    blur(src, dst, 0, width, height);
}
#endif
