// The plainest style: one work-item for each pixel of a gray picture.
//
// clscope binds src, dst, width and height by their types and names. Any other number, such as
// amount, becomes a control in the window, and amount=3 on the command line. A comment like the
// next one gives it a value to start with.
// clscope: amount=1.5

kernel void sharpen(global const uchar *src, global uchar *dst, int width, int height, float amount) {
    int x = get_global_id(0), y = get_global_id(1);
    // With this check, any work-group size fits any picture.
    if (x >= width || y >= height) return;

    int left = max(x - 1, 0), right = min(x + 1, width - 1);
    int up = max(y - 1, 0), down = min(y + 1, height - 1);
    float centre = src[y * width + x];
    float around = (src[y * width + left] + src[y * width + right] + src[up * width + x] + src[down * width + x]) / 4.0f;
    dst[y * width + x] = convert_uchar_sat_rte(centre + amount * (centre - around));
}
