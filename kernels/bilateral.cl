// Bilateral filter in integers. A tap's weight, for its place and a colour distance, comes from one table.

typedef struct { int dx, dy, first_weight; } Tap;

INLINE uintN look_up(__global const ushort *weights, ushortN distances) {
    ushort lanes[LANES];
    to_array(distances, lanes);
#pragma unroll
    for (int i = 0; i < LANES; i++) lanes[i] = weights[lanes[i]];
    return convert_uintN(from_array(lanes));
}

// Rounded division. Floats come within 1 of it far sooner than CPUs divide integers; the remainder does the rest.
INLINE ucharN mean(uintN sum, uintN total) {
    sum += total / 2;
    intN quotient = convert_intN(convert_floatN(sum) / convert_floatN(total)), divisor = convert_intN(total);
    intN remainder = WIDE(as_int)(sum - convert_uintN(quotient) * total);
    return convert_ucharN(remainder < 0 ? quotient - 1 : remainder >= divisor ? quotient + 1 : quotient);
}

__kernel void bilateral(__global const uchar *src, __global uchar *dst, __constant Tap *taps,
                        __global const ushort *weights, int width, int height, int tap_count, int radius) {
    int x = get_global_id(0) * LANES, y = get_global_id(1);
    if (x >= width || y >= height) return;
    bool inside = pixels_are_inside(x, radius, width);
    Pixels centre = pixels_beside(row_at(src, y, width, height), x, 0, width, inside);
    uintN a = 0, b = 0, c = 0, total = 0;
    for (int i = 0; i < tap_count; i++) {
        Pixels near = pixels_beside(row_at(src, y + taps[i].dy, width, height), x, taps[i].dx, width, inside);
        ushortN distances = convert_ushortN(difference(near.a, centre.a)) +
                            convert_ushortN(difference(near.b, centre.b)) +
                            convert_ushortN(difference(near.c, centre.c));
        uintN weight = look_up(weights + taps[i].first_weight, distances);
        a += convert_uintN(near.a) * weight;
        b += convert_uintN(near.b) * weight;
        c += convert_uintN(near.c) * weight;
        total += weight;
    }
    dst += (y * width + x) * CHANNELS;
    int room = (width - x) * CHANNELS;
#if CHANNELS == 1
    store(mean(a, total), dst, room);
#else
    Pixels packed = join_channels(mean(a, total), mean(b, total), mean(c, total));
    store(packed.a, dst, room);
    store(packed.b, dst + LANES, room - LANES);
    store(packed.c, dst + 2 * LANES, room - 2 * LANES);
#endif
}
