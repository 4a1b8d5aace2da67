// Graph-cut edge weights for a clip, towards the right and the lower neighbour.
// Dimension 0 is the frame.
__kernel void clip_weights(__global const uchar *src, __global float2 *dst,
                           int width, int height, float beta) {
    int frame = get_global_id(0), y = get_global_id(1), x = get_global_id(2);
    int at = (frame * height + y) * width + x;
    float right = x + 1 < width ? src[at] - src[at + 1] : 0;
    float down = y + 1 < height ? src[at] - src[at + width] : 0;
    dst[at] = 1.0f / (1.0f + beta * (float2)(right * right, down * down));
}
