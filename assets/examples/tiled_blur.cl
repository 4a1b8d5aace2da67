// A blur whose work-group first copies its pixels, and their neighbours, into local memory.
//
// uchar4 asks for RGBA pixels. clscope sizes `tile` from the work-group size and RADIUS, so the
// tuner can try any shape. UNROLL changes the code but not the result, which suits the tuner too:
//
//     clscope tune --ops kernel:file=tiled_blur.cl -D UNROLL=1,5
//
// A small table is a list of numbers:
// clscope: weights=1 4 6 4 1

#define RADIUS 2
#ifndef UNROLL
#define UNROLL 1
#endif

kernel void tiled_blur(global const uchar4 *src, global uchar4 *dst, int width, int height,
                       constant int *weights, local uchar4 *tile) {
    int2 group = (int2)(get_local_size(0), get_local_size(1));
    int2 inside = (int2)(get_local_id(0), get_local_id(1));
    int x = get_global_id(0), y = get_global_id(1);
    int2 corner = (int2)(x, y) - inside - RADIUS, size = group + 2 * RADIUS;

    for (int row = inside.y; row < size.y; row += group.y)
        for (int column = inside.x; column < size.x; column += group.x) {
            int2 at = clamp(corner + (int2)(column, row), (int2)(0, 0), (int2)(width - 1, height - 1));
            tile[row * size.x + column] = src[at.y * width + at.x];
        }
    // Every work-item must reach the barrier, so the bounds check comes after it.
    barrier(CLK_LOCAL_MEM_FENCE);
    if (x >= width || y >= height) return;

    int4 sum = 0;
    int total = 0;
    #pragma unroll UNROLL
    for (int row = 0; row <= 2 * RADIUS; row++)
        #pragma unroll UNROLL
        for (int column = 0; column <= 2 * RADIUS; column++) {
            int weight = weights[row] * weights[column];
            sum += weight * convert_int4(tile[(inside.y + row) * size.x + inside.x + column]);
            total += weight;
        }
    dst[y * width + x] = convert_uchar4_sat((sum + total / 2) / max(total, 1));
}
