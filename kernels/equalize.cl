// Histogram equalisation: count the levels, make a table of new levels, look each pixel up.

// `parts` work-items share the picture, and add to a histogram that starts at 0.
__kernel void equalize_count(__global const uchar *src, __global uint *histogram, int width, int height, int columns,
                             int rows) {
    int count = width * height, parts = columns * rows, part = get_global_id(1) * columns + get_global_id(0);
    bool has_part = get_global_id(0) < columns && get_global_id(1) < rows;
#if IS_GPU
    // A group counts in local memory, and neighbouring work-items read neighbouring blocks.
    __local uint counts[256];
    int members = get_local_size(0) * get_local_size(1), member = get_local_id(1) * get_local_size(0) + get_local_id(0);
    for (int level = member; level < 256; level += members) counts[level] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int at = part * 16; has_part && at < count; at += parts * 16) {
        uchar levels[16];
        to_array(read_block(src, at, count), levels);
        for (int i = 0; i < 16; i++)
            if (at + i < count) atomic_inc(counts + levels[i]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int level = member; level < 256; level += members)
        if (counts[level]) atomic_add(histogram + level, counts[level]);
#else
    // A work-item counts one stretch alone. Four counters a level keep runs of one level from queueing up.
    if (!has_part) return;
    uint counts[4][256] = {{0}};
    int length = (count + parts - 1) / parts, at = part * length, end = min(at + length, count);
    for (; at + 4 <= end; at += 4)
        for (int i = 0; i < 4; i++) counts[i][src[at + i]]++;
    for (; at < end; at++) counts[0][src[at]]++;
    for (int level = 0; level < 256; level++)
        atomic_add(histogram + level, counts[0][level] + counts[1][level] + counts[2][level] + counts[3][level]);
#endif
}

// The correctly rounded quotient, which `/` does not promise: of the floats nearby, the least remainder wins.
INLINE float exact_quotient(float dividend, float divisor) {
    float rough = dividend / divisor, best = rough;
    for (int step = -4; step <= 4; step++) {
        float candidate = as_float(as_int(rough) + step);
        if (fabs(fma(-candidate, divisor, dividend)) < fabs(fma(-best, divisor, dividend))) best = candidate;
    }
    return best;
}

__kernel void equalize_table(__global const uint *histogram, __global uchar *table, int width, int height) {
    int level = get_global_id(0);
    if (level >= 256 || get_global_id(1) > 0) return;
    uint darkest = 0, up_to_here = 0;
#pragma unroll 32
    for (int other = 0; other < 256; other++) {
        darkest = darkest ? darkest : histogram[other];
        up_to_here += other <= level ? histogram[other] : 0;
    }
    uint rest = width * height - darkest;
    // A picture of one level stays as it is.
    table[level] = rest ? convert_uchar_sat_rte(sub_sat(up_to_here, darkest) * exact_quotient(255, rest)) : level;
}

__kernel void equalize_apply(__global const uchar *src, __global uchar *dst, __global const uchar *table, int width,
                             int height) {
    int count = width * height;
    FOR_EACH_BLOCK(at, width, height) {
        uchar levels[16];
        to_array(read_block(src, at, count), levels);
#pragma unroll
        for (int i = 0; i < 16; i++) levels[i] = table[levels[i]];
        write_block(from_array(levels), dst, at, count);
    }
}
