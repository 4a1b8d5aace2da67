// The least that a launch can cost, and the fastest that a kernel can move bytes.

kernel void empty(global uint4 *unused) {}

kernel void copy(global const uint4 *from, global uint4 *to) {
    size_t i = get_global_id(0);
    to[i] = from[i];
}
