// Reading a pixel's neighbours, in pictures of CHANNELS bytes a pixel.
//
// A filter that treats channels alike sees a row as bytes, with neighbours CHANNELS bytes apart. Its body
// takes a constant `inside` and is inlined twice, so that only work-items at the sides pay for borders.
//
// On GPUs that is a loss for small windows: the groups at the sides would run both bodies, and the others
// would wait for them. There every work-item works out its columns once, and reads byte by byte.
#if IS_GPU && SMALL_WINDOW && !defined(BORDER_CONSTANT)
#define ONE_BODY 1
#define GATHER INLINE
#else
#define ONE_BODY 0
#define GATHER static __attribute__((noinline))
#endif

// Unrolling is worth its build time for loops over a small window, and on GPUs for a strip of such.
#if SMALL_WINDOW
#define UNROLL _Pragma("unroll")
#else
#define UNROLL
#endif
#if IS_GPU
#define UNROLL_STRIP UNROLL
#else
#define UNROLL_STRIP
#endif

// The position in 0..length-1 that stands for `at`.
INLINE int bordered(int at, int length) {
    int last = length - 1;
#if defined(BORDER_REFLECTS_REPEATEDLY)
    at = abs(at) % max(2 * last, 1);
#endif
#if defined(BORDER_REFLECTS) || defined(BORDER_REFLECTS_REPEATEDLY)
    return max(last - (int)abs(last - (int)abs(at)), 0);
#else
    return min(max(at, 0), last);
#endif
}

INLINE __global const uchar *row_at(__global const uchar *src, int y, int width, int height) {
    return src + bordered(y, height) * width * CHANNELS;
}

// Whether the vector at byte x of a row can move `left` and `right` pixels and stay in the row.
INLINE bool is_inside(int x, int left, int right, int width) {
    return !ONE_BODY && x >= left * CHANNELS && x + LANES + right * CHANNELS <= width * CHANNELS;
}

GATHER ucharN gather(__global const uchar *row, int x, int dx, int width, uchar outside) {
    uchar lanes[LANES];
    for (int i = 0; i < LANES; i++) {
        int column = (x + i) / CHANNELS + dx;
        lanes[i] = row[bordered(column, width) * CHANNELS + (x + i) % CHANNELS];
#ifdef BORDER_CONSTANT
        if (column < 0 || column >= width) lanes[i] = outside;
#endif
    }
    return from_array(lanes);
}

// The bytes dx pixels to the right of byte x. With a constant border, `outside` is that constant.
INLINE ucharN beside_or(__global const uchar *row, int x, int dx, int width, bool inside, uchar outside) {
    if (inside || is_inside(x, -dx, dx, width)) return load(row + x + dx * CHANNELS);
    return gather(row, x, dx, width, outside);
}

INLINE ucharN beside(__global const uchar *row, int x, int dx, int width, bool inside) {
    return beside_or(row, x, dx, width, inside, 0);
}

// The pixels dx to the right of pixel x, channel by channel. Gray pixels have only channel a.
INLINE Pixels pixels_beside(__global const uchar *row, int x, int dx, int width, bool inside) {
    ucharN first = beside(row, x * CHANNELS, dx, width, inside);
    if (CHANNELS == 1) return pixels_of(first, (ucharN)0, (ucharN)0);
    return split_channels(first, beside(row, x * 3 + LANES, dx, width, inside),
                          beside(row, x * 3 + 2 * LANES, dx, width, inside));
}

// Whether the LANES pixels from x can move `reach` pixels either way and stay in the row.
INLINE bool pixels_are_inside(int x, int reach, int width) {
    return !ONE_BODY && x >= reach && x + LANES + reach <= width;
}
