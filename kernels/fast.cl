// FAST corners: 9 neighbours in a row, of the 16 on a circle, are all brighter or all darker than the pixel.

__constant int circle[16][2] = {{0, 3},  {1, 3},   {2, 2},   {3, 1},   {3, 0},  {3, -1}, {2, -2}, {1, -3},
                                {0, -3}, {-1, -3}, {-2, -2}, {-3, -1}, {-3, 0}, {-3, 1}, {-2, 2}, {-1, 3}};

INLINE ucharN excess(ucharN a, ucharN b) { return max(a, b) - b; }

// The highest level that some arc of 9 stays at or above. Two arcs share each run of 8 from an odd place.
INLINE ucharN best_arc(const ucharN *ring) {
    ucharN two[8], four[8], best = 0;
#pragma unroll
    for (int i = 0; i < 8; i++) two[i] = min(ring[2 * i + 1], ring[(2 * i + 2) % 16]);
#pragma unroll
    for (int i = 0; i < 8; i++) four[i] = min(two[i], two[(i + 1) % 8]);
#pragma unroll
    for (int i = 0; i < 8; i++)
        best = max(best, min(min(four[i], four[(i + 2) % 8]), max(ring[2 * i], ring[(2 * i + 9) % 16])));
    return best;
}

// By how much the best arc stands out from the pixel, or 0 unless that is above the threshold.
INLINE ucharN strength(__global const uchar *row, int x, int width, ucharN threshold, bool inside) {
    ucharN centre = beside(row, x, 0, width, inside), ring[16], negative[16];
#pragma unroll
    for (int i = 0; i < 16; i++) {
        ring[i] = beside(row + circle[i][1] * width, x, circle[i][0], width, inside);
        negative[i] = ~ring[i];
    }
    // Every arc holds one of each opposite pair, which rules out most pixels cheaply.
    ucharN bright = min(max(ring[0], ring[8]), max(ring[4], ring[12]));
    ucharN dark = max(min(ring[0], ring[8]), min(ring[4], ring[12]));
    if (!any_set(excess(max(excess(bright, centre), excess(centre, dark)), threshold))) return (ucharN)0;
    ucharN best = max(excess(best_arc(ring), centre), excess(best_arc(negative), ~centre));
    return best > threshold ? best : (ucharN)0;
}

__kernel void fast_score(__global const uchar *src, __global uchar *strengths, int width, int height, int threshold) {
    int x = get_global_id(0) * LANES, y = get_global_id(1);
    if (x >= width || y >= height) return;
    ucharN found = 0, limit = (uchar)threshold;
    if (y >= 3 && y < height - 3) {
        if (is_inside(x, 3, 3, width)) {
            found = strength(src + y * width, x, width, limit, true);
        } else {
            shortN column = (short)x + LANE_NUMBERS;
            ucharN has_circle = convert_ucharN((column >= (short)3) & (column < (short)(width - 3)));
            found = strength(src + y * width, x, width, limit, false) & has_circle;
        }
    }
    store(found, strengths + y * width + x, width - x);
}

// Appends the corners to `list`, whose count starts at 0. A corner's score is its strength less 1.
__kernel void fast_collect(__global const uchar *strengths, __global uint *list, int width, int height, int suppress) {
    int x = get_global_id(0) * LANES, y = get_global_id(1);
    if (x >= width || y >= height) return;
    __global const uchar *here = strengths + y * width + x;
    ucharN found = load_part(here, width - x);
    if (!any_set(found)) return;
    if (suppress) {
        // Corners keep 3 pixels from every side, so their neighbours exist. Other lanes hold 0 and stay so.
        ucharN rival = 1;
#pragma unroll
        for (int i = 0; i < 9; i++)
            if (i != 4) rival = max(rival, load_part(here + (i / 3 - 1) * width + i % 3 - 1, width - x));
        found = found > rival ? found : (ucharN)0;
        if (!any_set(found)) return;
    }
    uchar lanes[LANES];
    to_array(found, lanes);
    uint count = 0;
    for (int i = 0; i < LANES; i++) count += lanes[i] != 0;
    __global uint *point = list + 2 + 2 * atomic_add(list, count);
    for (int i = 0; i < LANES; i++) {
        if (!lanes[i]) continue;
        *point++ = as_uint((ushort2)(x + i, y));
        *point++ = suppress ? lanes[i] - 1 : 0;
    }
}
