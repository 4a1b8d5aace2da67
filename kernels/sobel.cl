// The absolute 3x3 Sobel derivative of order DX across and DY down; with both 0, the gradient's length.

// Order 0 smooths.
INLINE shortN derive(shortN before, shortN at, shortN after, int order) {
    if (order == 1) return after - before;
    return order == 0 ? before + after + at + at : before + after - at - at;
}

INLINE shortN across(__global const uchar *row, int x, int width, int order, bool inside) {
    return derive(convert_shortN(beside(row, x, -1, width, inside)), convert_shortN(beside(row, x, 0, width, inside)),
                  convert_shortN(beside(row, x, 1, width, inside)), order);
}

INLINE shortN derivative(__global const uchar *src, int x, int y, int width, int height, int dx, int dy, bool inside) {
    return derive(across(row_at(src, y - 1, width, height), x, width, dx, inside),
                  across(row_at(src, y, width, height), x, width, dx, inside),
                  across(row_at(src, y + 1, width, height), x, width, dx, inside), dy);
}

INLINE ucharN response(__global const uchar *src, int x, int y, int width, int height, bool inside) {
#if DX == 0 && DY == 0
    floatN gx = convert_floatN(derivative(src, x, y, width, height, 1, 0, inside));
    floatN gy = convert_floatN(derivative(src, x, y, width, height, 0, 1, inside));
    // The root of a whole number is never within a device's error of a half, so all devices round alike.
    return convert_ucharN(min(convert_intN(sqrt(gx * gx + gy * gy) + 0.5f), (intN)255));
#else
    shortN value = derivative(src, x, y, width, height, DX, DY, inside);
    return convert_ucharN(min(max(value, -value), (shortN)255));
#endif
}

__kernel void sobel(__global const uchar *src, __global uchar *dst, int width, int height) {
    int x = get_global_id(0) * LANES, y = get_global_id(1), row_bytes = width * CHANNELS;
    if (x >= row_bytes || y >= height) return;
    dst += y * row_bytes + x;
    if (is_inside(x, 1, 1, width)) store(response(src, x, y, width, height, true), dst, LANES);
    else store(response(src, x, y, width, height, false), dst, row_bytes - x);
}
