/* Uses OpenCL only if it is there, which it tells by a weak reference. */
#include <stdio.h>

extern int clGetPlatformIDs(unsigned room, void *platforms, unsigned *count) __attribute__((weak));

int main(void) {
    unsigned count;
    puts(clGetPlatformIDs && clGetPlatformIDs(0, NULL, &count) == 0 ? "OpenCL" : clGetPlatformIDs ? "error" : "none");
}
