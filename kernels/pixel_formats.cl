// Reading and writing 16 pixels of each format. Rows are packed, so a picture is one long run of pixels:
// `at` is a multiple of 16 in it, and only the last work-item meets its end.

// Bytes `at` to `at + 15` of a buffer of `size`. GPUs move them in one access only if told the alignment.
INLINE uchar16 read_block(__global const uchar *src, int at, int size) {
    if (IS_GPU && at + 16 <= size) return as_uchar16(*(__global const uint4 *)(src + at));
    return load_part(src + at, size - at);
}

// Given as_uint4, NVIDIA's compiler goes back to the bytes and stores them four at a time.
INLINE uint4 as_words(uchar16 bytes) {
#ifdef __ENDIAN_LITTLE__
    return convert_uint4(bytes.s048c) | convert_uint4(bytes.s159d) << 8 | convert_uint4(bytes.s26ae) << 16 |
           convert_uint4(bytes.s37bf) << 24;
#else
    return as_uint4(bytes);
#endif
}

INLINE void write_block(uchar16 bytes, __global uchar *dst, int at, int size) {
    if (IS_GPU && at + 16 <= size) *(__global uint4 *)(dst + at) = as_words(bytes);
    else store(bytes, dst + at, size - at);
}

INLINE Pixels read_gray(__global const uchar *src, int at, int count, int width) {
    uchar16 level = read_block(src, at, count);
    return pixels_of(level, level, level);
}

INLINE Pixels read_rgb(__global const uchar *src, int at, int count, int width) {
    return split_channels(read_block(src, 3 * at, 3 * count), read_block(src, 3 * at + 16, 3 * count),
                          read_block(src, 3 * at + 32, 3 * count));
}

// `chroma` holds a U and a V for each pair of pixels.
INLINE Pixels with_chroma(uchar16 luma, uchar16 chroma) {
    return pixels_of(luma, chroma.s0022446688aaccee, chroma.s1133557799bbddff);
}

INLINE Pixels read_yuyv(__global const uchar *src, int at, int count, int width) {
    uchar16 p = read_block(src, 2 * at, 2 * count), q = read_block(src, 2 * at + 16, 2 * count);
    return with_chroma((uchar16)(p.even, q.even), (uchar16)(p.odd, q.odd));
}

INLINE Pixels read_uyvy(__global const uchar *src, int at, int count, int width) {
    uchar16 p = read_block(src, 2 * at, 2 * count), q = read_block(src, 2 * at + 16, 2 * count);
    return with_chroma((uchar16)(p.odd, q.odd), (uchar16)(p.even, q.even));
}

// The chroma of 4:2:0 for pixels that may run on into the next rows. Samples are `stride` bytes apart,
// and each V lies `v_offset` bytes after its U.
INLINE uchar16 gather_chroma(__global const uchar *src, int at, int count, int width, int stride, int v_offset) {
    uchar lanes[16];
    for (int i = 0; i < 16; i += 2) {
        int pixel = min(at + i, count - 2);
        int u = count + (pixel / width / 2 * width + pixel % width) / 2 * stride;
        lanes[i] = src[u];
        lanes[i + 1] = src[u + v_offset];
    }
    return from_array(lanes);
}

INLINE Pixels read_nv12(__global const uchar *src, int at, int count, int width) {
    int y = at / width, x = at - y * width;
    uchar16 chroma = x + 16 <= width ? load(src + count + y / 2 * width + x)
                                     : gather_chroma(src, at, count, width, 2, 1);
    return with_chroma(read_block(src, at, count), chroma);
}

INLINE Pixels read_i420(__global const uchar *src, int at, int count, int width) {
    int y = at / width, x = at - y * width;
    uchar16 chroma;
    if (x + 16 <= width) {
        __global const uchar *u = src + count + (y / 2 * width + x) / 2;
        chroma = ((uchar16)(vload8(0, u), vload8(0, u + count / 4))).s08192a3b4c5d6e7f;
    } else {
        chroma = gather_chroma(src, at, count, width, 1, count / 4);
    }
    return with_chroma(read_block(src, at, count), chroma);
}

INLINE void write_gray(Pixels pixels, __global uchar *dst, int at, int count) {
    write_block(pixels.a, dst, at, count);
}

INLINE void write_rgb(Pixels pixels, __global uchar *dst, int at, int count) {
    Pixels packed = join_channels(pixels.a, pixels.b, pixels.c);
    write_block(packed.a, dst, 3 * at, 3 * count);
    write_block(packed.b, dst, 3 * at + 16, 3 * count);
    write_block(packed.c, dst, 3 * at + 32, 3 * count);
}

// Loops over this work-item's blocks of 16 pixels, in a launch with one for each RUN blocks of a row.
#define FOR_EACH_BLOCK(at, width, height) \
    for (int at = first_pixel(width, height), end = min(at + 16 * RUN, width * height); at < end; at += 16)

INLINE int first_pixel(int width, int height) {
    int columns = (width + 16 * RUN - 1) / (16 * RUN), column = get_global_id(0), row = get_global_id(1);
    return column < columns && row < height ? (row * columns + column) * 16 * RUN : width * height;
}
