// Per-pixel ops. The host names the KERNEL, its READ and WRITE functions, and nests the steps in APPLY.
// Gray pixels carry their level in all three channels; the compiler drops the two that are not written.

INLINE int16 luma_of(Pixels yuv) { return convert_int16(max(yuv.a, (uchar16)16) - (uchar16)16); }
INLINE int16 centred(uchar16 chroma) { return convert_int16(chroma) - 128; }
INLINE uchar16 from_fixed(int16 sum) { return convert_uchar16(min(max(sum >> 20, (int16)0), (int16)255)); }

// BT.601 with 20 binary places.
INLINE Pixels apply_yuv(Pixels yuv) {
    int16 y = luma_of(yuv) * 1220542 + (1 << 19), u = centred(yuv.b), v = centred(yuv.c);
    return pixels_of(from_fixed(y + 1673527 * v), from_fixed(y - 409993 * u - 852492 * v), from_fixed(y + 2116026 * u));
}

// BT.601 in floats, plus a half for rounding. The weights have 14 binary places, so every sum is exact
// and no device's choice of fused multiply-add changes the result.
typedef struct { float16 r, g, b; } Levels;

INLINE Levels yuv_levels(Pixels yuv) {
    const float unit = 1.0f / 16384;
    float16 y = convert_float16(luma_of(yuv)) * (19071 * unit) + 0.5f;
    float16 u = convert_float16(centred(yuv.b)), v = convert_float16(centred(yuv.c));
    Levels levels = {y + 26149 * unit * v, y - 6406 * unit * u - 13320 * unit * v, y + 33063 * unit * u};
    return levels;
}

INLINE Pixels apply_yuv_saturate(Pixels yuv) {
    Levels levels = yuv_levels(yuv);
    return pixels_of(convert_uchar16_sat(levels.r), convert_uchar16_sat(levels.g), convert_uchar16_sat(levels.b));
}

INLINE uchar16 clamped(float16 level) { return convert_uchar16(clamp(level, 0.0f, 255.0f)); }

INLINE Pixels apply_yuv_clamp(Pixels yuv) {
    Levels levels = yuv_levels(yuv);
    return pixels_of(clamped(levels.r), clamped(levels.g), clamped(levels.b));
}

INLINE Pixels apply_gray(Pixels rgb) {
    int16 sum = convert_int16(rgb.a) * 9798 + convert_int16(rgb.b) * 19235 + convert_int16(rgb.c) * 3735;
    uchar16 level = convert_uchar16((sum + (1 << 14)) >> 15);
    return pixels_of(level, level, level);
}

INLINE Pixels apply_rgb(Pixels gray) { return gray; }

INLINE Pixels apply_threshold(Pixels pixels, int value) {
    uchar16 limit = (uchar)value;
    return pixels_of(as_uchar16(pixels.a > limit), as_uchar16(pixels.b > limit), as_uchar16(pixels.c > limit));
}

__kernel void KERNEL(__global const uchar *src, __global uchar *dst, int width, int height PARAMETERS) {
    int count = width * height;
    FOR_EACH_BLOCK(at, width, height) {
        Pixels pixels = READ(src, at, count, width);
        WRITE(APPLY(pixels), dst, at, count);
    }
}
