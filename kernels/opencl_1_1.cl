// Goes before a built-in program on a device of OpenCL 1.1, and makes up for what those take from OpenCL C 1.2.

#define static

#undef popcount
uint popcount(uint bits) {
    uint count = 0;
    for (; bits; bits &= bits - 1) count++;
    return count;
}
#line 1
