/* A frame loop with the cause that its argument names, or with none. The tests find its lines by their comments. */
#include "common.h"
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { FRAMES = 20, LARGE = 40 << 20 };
static sem_t wanted, made;
static volatile unsigned sink;

static void *fresh(void) { return mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

static void *produce(void *unused) {
    for (;;) {
        sem_wait(&wanted);
        for (unsigned n = 0, v = 1; n < 20000000; n++) sink = v = (v * 31 + n) ^ (v >> 3); // produce
        sem_post(&made);
    }
    return unused;
}

int main(int argc, char **argv) {
    const char *how = argc > 1 ? argv[1] : "";
    /* Huge pages would make the faults few, on the machines that have them on. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    set_up();
    int is_leak = !strcmp(how, "leak"), is_churn = !strcmp(how, "churn"), is_fresh = !strcmp(how, "fresh");
    size_t global = COUNT, bytes = is_leak || is_churn || is_fresh || !strcmp(how, "kept") ? LARGE : BYTES;
    cl_command_queue queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    cl_mem buffer = NULL;
    char *kept = memset(fresh(), 0, bytes);
    pthread_t producer;
    MUST(!sem_init(&wanted, 0, 0) && !sem_init(&made, 0, 0) && !pthread_create(&producer, NULL, produce, NULL));
    for (int frame = 0; frame < FRAMES; frame++) {
        if (!buffer) buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL); // create
        memset(kept, frame, BYTES);
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer) | clSetKernelArg(kernel, 1, sizeof buffer, &buffer));
        OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, bytes, kept, 0, NULL, NULL));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
        char *result = is_fresh ? fresh() : kept;
        OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, is_leak ? BYTES : bytes, result, 0, NULL, NULL)); // read
        if (is_fresh) munmap(result, LARGE);
        if (is_churn) OK(clReleaseMemObject(buffer));
        if (is_churn || is_leak) buffer = NULL;
        if (!strcmp(how, "sleep")) usleep(31000); // sleep
        if (!strcmp(how, "producer")) sem_post(&wanted), sem_wait(&made);
        if (!strcmp(how, "work"))
            for (unsigned n = 0, v = 1; n < 20000000; n++) sink = v = (v * 37 + n) ^ (v >> 5); // work
    }
    return 0;
}
