// Dilate and erode. Row i of the SIZE x SIZE element is set from column spans[i][0] up to spans[i][1].

__constant int spans[SIZE][2] = SPANS;

INLINE uchar neutral(bool dilating) { return dilating ? 0 : 255; }
INLINE ucharN pick(ucharN a, ucharN b, bool dilating) { return dilating ? max(a, b) : min(a, b); }

// The extreme of picture row y under row i of the element.
INLINE ucharN sweep(__global const uchar *src, int x, int y, int i, int width, int height, bool dilating, bool inside) {
    ucharN extreme = neutral(dilating);
    if (y < 0 || y >= height) return extreme;
    __global const uchar *row = src + y * width * CHANNELS;
    UNROLL for (int column = spans[i][0]; column < spans[i][1]; column++)
        extreme = pick(extreme, beside_or(row, x, column - ANCHOR_X, width, inside, neutral(dilating)), dilating);
    return extreme;
}

INLINE void morph_strip(__global const uchar *src, __global uchar *dst, int x, int top, int width, int height,
                        bool dilating, bool inside) {
    // A rectangle's rows are all alike, so a strip of ROWS outputs shares its sweeps. Otherwise ROWS is 1.
    ucharN swept[ROWS + SIZE - 1];
    UNROLL for (int r = 0; r < ROWS + SIZE - 1; r++)
        swept[r] = sweep(src, x, top + r - ANCHOR_Y, IS_RECT ? 0 : r, width, height, dilating, inside);
    int row_bytes = width * CHANNELS;
    UNROLL for (int r = 0; r < ROWS; r++) {
        ucharN extreme = swept[r];
        for (int i = 1; i < SIZE; i++) extreme = pick(extreme, swept[r + i], dilating);
        if (top + r < height) store(extreme, dst + (top + r) * row_bytes + x, inside ? LANES : row_bytes - x);
    }
}

INLINE void morph(__global const uchar *src, __global uchar *dst, int width, int height, bool dilating) {
    int x = get_global_id(0) * LANES, top = get_global_id(1) * ROWS;
    if (x >= width * CHANNELS || top >= height) return;
    if (is_inside(x, ANCHOR_X, SIZE - 1 - ANCHOR_X, width))
        morph_strip(src, dst, x, top, width, height, dilating, true);
    else
        morph_strip(src, dst, x, top, width, height, dilating, false);
}

__kernel void dilate(__global const uchar *src, __global uchar *dst, int width, int height) {
    morph(src, dst, width, height, true);
}

__kernel void erode(__global const uchar *src, __global uchar *dst, int width, int height) {
    morph(src, dst, width, height, false);
}
