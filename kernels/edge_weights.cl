// Graph-cut edge weights: exp(-beta * squared colour distance) towards the right and the lower neighbour.

INLINE floatN square(ucharN a, ucharN b) {
    floatN distance = convert_floatN(convert_intN(a) - convert_intN(b));
    return distance * distance;
}

INLINE floatN weight(Pixels p, Pixels q, float beta) {
    return exp(-beta * (square(p.a, q.a) + square(p.b, q.b) + square(p.c, q.c)));
}

__kernel void edge_weights(__global const uchar *src, __global float2 *dst, int width, int height, float beta) {
    int x = get_global_id(0) * LANES, y = get_global_id(1);
    if (x >= width || y >= height) return;
    bool inside = x + LANES < width;
    __global const uchar *row = row_at(src, y, width, height);
    Pixels here = pixels_beside(row, x, 0, width, inside);
    Pixels below = pixels_beside(row_at(src, y + 1, width, height), x, 0, width, inside);
    float right[LANES], down[LANES];
    to_array(weight(here, pixels_beside(row, x, 1, width, inside), beta), right);
    to_array(y + 1 < height ? weight(here, below, beta) : (floatN)0, down);
    dst += y * width + x;
    if (inside) {
        for (int i = 0; i < LANES; i++) dst[i] = (float2)(right[i], down[i]);
    } else {
        for (int i = 0; i < LANES && x + i < width; i++) dst[i] = (float2)(x + i + 1 < width ? right[i] : 0, down[i]);
    }
}
