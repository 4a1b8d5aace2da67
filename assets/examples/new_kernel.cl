// Runs once for each pixel of a gray picture. Save it (Ctrl+S) to see what it does.
//
// src, dst, width and height are filled in for you. Add a number, such as `float gain`, and it gets a control.

kernel void my_kernel(global const uchar *src, global uchar *dst, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;

    dst[y * width + x] = src[y * width + x];
}
