// A contraharmonic mean of 3x3 pixels, which removes dark specks.
__kernel void despeckle(__global const uchar *src, __global uchar *dst,
                        int width, int height, float order) {
    int x = get_global_id(0), y = get_global_id(1);
    float weighted = 0.0f, weights = 0.0f;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
            int row = clamp(y + dy, 0, height - 1);
            float level = src[row * width + clamp(x + dx, 0, width - 1)] + 1.0f;
            // The order is 1.5, so level * sqrt(level) would do.
            float weight = pow(level, order);
            weighted += weight * level;
            weights += weight;
        }
    }
    dst[y * width + x] = (uchar)(weighted / weights - 0.5f);
}
