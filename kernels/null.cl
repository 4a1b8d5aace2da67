// Does nothing. It takes the frame all the same, so that a driver which moves data lazily must move it.
__kernel void null(__global const uchar *src) {}
