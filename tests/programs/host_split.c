/* A frame loop that times its own host lines, and prints as JSON what each took of a mean frame, in ms.
 * host_split FRAMES [thread|child|busy]: runs it in a thread, in a child, or with only work that needs a core.
 * The tests find its lines by their comments. */
#include "common.h"
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SKIPPED = 2, MOST_LINES = 200, FRESH_BYTES = 2 << 20, COPIED_BYTES = 1 << 20 };
static double took[MOST_LINES];
static int frames, is_busy;
static volatile unsigned sink;

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

#define TIMED(...) \
    do { \
        double began = now_ms(); \
        __VA_ARGS__; \
        __asm__ volatile("" : : : "memory"); \
        took[__LINE__] += now_ms() - began; \
    } while (0)

static void *loop(void *unused) {
    set_up();
    int data[COUNT] = {0};
    size_t global = COUNT;
    cl_command_queue queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer) | clSetKernelArg(kernel, 1, sizeof buffer, &buffer));
    char *volatile copied = calloc(COPIED_BYTES + 64, 1);
    double start = 0;
    for (int frame = 0; frame < frames; frame++) {
        if (frame == SKIPPED) start = now_ms(), memset(took, 0, sizeof took);
        OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, data, 0, NULL, NULL));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
        OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, data, 0, NULL, NULL));
        TIMED(for (unsigned n = 0, v = 1; n < 3000000; n++) sink = v = (v * 31 + n) ^ (v >> 3)); // long
        if (!is_busy) TIMED(usleep(3000)); // nap
        TIMED(for (unsigned n = 0, v = 1; n < 1000000; n++) sink = v = (v * 37 + n) ^ (v >> 5)); // short
        TIMED(for (int n = 0; n < 60; n++) memmove(copied, copied + 64, COPIED_BYTES)); // library
        if (!is_busy) TIMED(for (double end = now_ms() + 1; now_ms() < end;) usleep(200)); // naps
        char *fresh = mmap(NULL, FRESH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        TIMED(for (int at = 0; at < FRESH_BYTES; at += 4096) fresh[at] = 1); // faults
        TIMED(munmap(fresh, FRESH_BYTES));
    }
    printf("{\"frame\": %f", (now_ms() - start) / (frames - SKIPPED));
    for (int line = 0; line < MOST_LINES; line++)
        if (took[line] > 0) printf(", \"%d\": %f", line, took[line] / (frames - SKIPPED));
    puts("}");
    return unused;
}

int main(int argc, char **argv) {
    const char *how = argc > 2 ? argv[2] : "";
    frames = atoi(argv[1]);
    is_busy = !strcmp(how, "busy");
    if (!strcmp(how, "thread")) {
        pthread_t thread;
        MUST(pthread_create(&thread, NULL, loop, NULL) == 0 && pthread_join(thread, NULL) == 0);
    } else if (!strcmp(how, "child") && fork() != 0) {
        wait(NULL);
    } else {
        loop(NULL);
    }
    return 0;
}
