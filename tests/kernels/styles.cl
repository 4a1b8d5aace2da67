// Each of these inverts a picture, and takes its arguments in another style.

__kernel void opencv(__global const uchar *srcptr, int src_step, int src_offset,
                     __global uchar *dstptr, int dst_step, int dst_offset, int dst_rows, int dst_cols) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < dst_cols && y < dst_rows)
        dstptr[mad24(y, dst_step, x + dst_offset)] = 255 - srcptr[mad24(y, src_step, x + src_offset)];
}

__kernel void flat(const unsigned int numPixels, __global unsigned char *b, __global unsigned char *a) {
    size_t i = get_global_id(0);
    if (i < numPixels) b[i] = 255 - a[i];
}

kernel void sizeless(global uchar *restrict result, global const uchar *restrict picture) {
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    result[i] = ~picture[i];
}

kernel void floats(global const float *inputImage, global float *outputImage, int H, int W, int rowStride) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < W && y < H) outputImage[y * rowStride + x] = 1.0f - inputImage[y * rowStride + x];
}

kernel void in_place(global uchar *data, uint n) {
    uint i = get_global_id(0);
    if (i < n) data[i] = 255 - data[i];
}

kernel void constant_input(constant uchar *frame, global uchar *out, int2 size) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= size.x || y >= size.y) return;
    out[y * size.x + x] = 255 - frame[y * size.x + x];
}

kernel void interleaved(global uchar *in, global uchar *out, int imgWidth, int imgHeight) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= imgWidth || y >= imgHeight) return;
    int at = (y * imgWidth + x) * 3;
    for (int c = 0; c < 3; c++) out[at + c] = 255 - in[at + c];
}

kernel void channels(global const uchar *src, global uchar *dst, int rows, int cols, int cn) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= cols || y >= rows) return;
    for (int c = 0; c < cn; c++) dst[(y * cols + x) * cn + c] = 255 - src[(y * cols + x) * cn + c];
}

kernel void images(read_only image2d_t source, write_only image2d_t target, sampler_t sampler) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(target, at, 1.0f - read_imagef(source, sampler, at));
}

kernel void integer_images(__write_only image2d_t b, __read_only image2d_t a) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= get_image_width(b) || y >= get_image_height(b)) return;
    write_imageui(b, (int2)(x, y), 255 - read_imageui(a, (int2)(x, y)));
}

kernel void tiled(global const uchar4 *src, global uchar4 *dst, local uchar4 *tile, int w, int h) {
    int x = get_global_id(0), y = get_global_id(1);
    int own = (get_local_id(1) + 1) * (get_local_size(0) + 2) + get_local_id(0) + 1;
    tile[own] = src[min(y, h - 1) * w + min(x, w - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (x < w && y < h) dst[y * w + x] = (uchar4)255 - tile[own];
}
