// A camera's raw frames to RGB (BT.601), two pixels to a work-item. It must be the first op, on a
// YUYV source such as scene:1280x720:yuyv.
//
// The names say which formats it reads and writes. A uchar4 of YUYV holds two pixels, so clscope
// launches width/2 x height work-items.
//
// Two ways to round and limit a level can differ much in speed. Set them side by side:
//
//     clscope tune --source scene:1280x720:yuyv --ops kernel:file=yuyv_to_rgb.cl --against options=-DCLAMP

uchar3 to_rgb(float luma, float u, float v) {
    float3 levels = 1.164f * max(luma - 16, 0.0f) + (float3)(1.596f * v, -0.391f * u - 0.813f * v, 2.018f * u);
#ifdef CLAMP
    return convert_uchar3(clamp(levels + 0.5f, 0.0f, 255.0f));
#else
    return convert_uchar3_sat_rte(levels);
#endif
}

kernel void yuyv_to_rgb(global const uchar4 *yuyv, global uchar *rgb, int width, int height) {
    int x = 2 * get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;

    int pixel = y * width + x;
    float4 pair = convert_float4(yuyv[pixel / 2]);
    vstore3(to_rgb(pair.s0, pair.s1 - 128, pair.s3 - 128), pixel, rgb);
    vstore3(to_rgb(pair.s2, pair.s1 - 128, pair.s3 - 128), pixel + 1, rgb);
}
