// Median of 3x3 or 5x5. With the window's rows and then its columns sorted, only the values on and next to
// the rising diagonal can be the median; the compiler drops the comparisons that feed no such value.

INLINE void order(ucharN *v, int low, int high) {
    ucharN least = min(v[low], v[high]);
    v[high] = max(v[low], v[high]);
    v[low] = least;
}

INLINE void sort(ucharN *v) {
#if SIZE == 3
    order(v, 0, 1), order(v, 1, 2), order(v, 0, 1);
#else
    order(v, 0, 1), order(v, 3, 4), order(v, 2, 4), order(v, 2, 3), order(v, 0, 3);
    order(v, 0, 2), order(v, 1, 4), order(v, 1, 3), order(v, 1, 2);
#endif
}

INLINE ucharN median_of_sorted_rows(ucharN rows[SIZE][SIZE]) {
    ucharN diagonal[SIZE], before = 0, after = 255;
#pragma unroll
    for (int i = 0; i < SIZE; i++) {
        ucharN column[SIZE];
#pragma unroll
        for (int r = 0; r < SIZE; r++) column[r] = rows[r][i];
        sort(column);
        diagonal[i] = column[SIZE - 1 - i];
        if (i < SIZE - 1) before = max(before, column[SIZE - 2 - i]);
        if (i > 0) after = min(after, column[SIZE - i]);
    }
    sort(diagonal);
    if (SIZE == 3) return diagonal[1];
    return max(min(before, after), min(max(before, after), diagonal[SIZE / 2]));
}

// Each row is sorted once and serves SIZE outputs. The order of the rows in the window does not matter.
INLINE void median_strip(__global const uchar *src, __global uchar *dst, int x, int top, int width, int height,
                         bool inside) {
    ucharN rows[SIZE][SIZE] = {{(ucharN)0}};
    int row_bytes = width * CHANNELS;
    UNROLL_STRIP for (int step = 1 - SIZE; step < ROWS; step++) {
        int y = top + step;
        __global const uchar *row = row_at(src, y + SIZE / 2, width, height);
#pragma unroll
        for (int i = 0; i < SIZE; i++) {
#pragma unroll
            for (int r = SIZE - 1; r > 0; r--) rows[r][i] = rows[r - 1][i];
            rows[0][i] = beside(row, x, i - SIZE / 2, width, inside);
        }
        sort(rows[0]);
        if (step >= 0 && y < height)
            store(median_of_sorted_rows(rows), dst + y * row_bytes + x, inside ? LANES : row_bytes - x);
    }
}

__kernel void median(__global const uchar *src, __global uchar *dst, int width, int height) {
    int x = get_global_id(0) * LANES, top = get_global_id(1) * ROWS;
    if (x >= width * CHANNELS || top >= height) return;
    if (is_inside(x, SIZE / 2, SIZE / 2, width)) median_strip(src, dst, x, top, width, height, true);
    else median_strip(src, dst, x, top, width, height, false);
}
