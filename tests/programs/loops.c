/* Loops of many shapes. Usage: loops SHAPE COUNT */
#include "common.h"
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum { ROOM = 1 << 18 };
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem from, to;
static char pixels[ROOM];
static sem_t has_ended;

static void launch(void) {
    size_t global = 1;
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
}

static void frame(size_t bytes) {
    static int number;
    *(int *)pixels = ++number;
    OK(clEnqueueWriteBuffer(queue, from, CL_FALSE, 0, bytes, pixels, 0, NULL, NULL)); // upload
    launch();
    OK(clEnqueueReadBuffer(queue, to, CL_TRUE, 0, bytes, pixels, 0, NULL, NULL));
}

static void *frame_in_thread(void *unused) {
    frame(BYTES);
    return unused;
}

static void CL_CALLBACK wake(cl_event event, cl_int status, void *unused) { sem_post(&has_ended); }

/* A frame whose result is awaited in one of three ways without a blocking call. */
static void unblocked_frame(const char *how) {
    cl_event read;
    OK(clEnqueueWriteBuffer(queue, from, CL_FALSE, 0, BYTES, pixels, 0, NULL, NULL));
    launch();
    OK(clEnqueueReadBuffer(queue, to, CL_FALSE, 0, BYTES, pixels, 0, NULL, &read));
    OK(clFlush(queue));
    if (!strcmp(how, "callback")) {
        OK(clSetEventCallback(read, CL_COMPLETE, wake, NULL));
        sem_wait(&has_ended);
    } else {
        for (cl_int status = CL_QUEUED, looks = 0; status > CL_COMPLETE || looks < 2; looks++) {
            if (looks > 0 && !strcmp(how, "naps")) usleep(20000);
            OK(clGetEventInfo(read, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL)); // look
        }
    }
    OK(clReleaseEvent(read));
}

int main(int argc, char **argv) {
    MUST(argc == 3);
    const char *shape = argv[1];
    int count = atoi(argv[2]);
    set_up();
    sem_init(&has_ended, 0, 0);
    queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    kernel = clCreateKernel(program, "add", NULL);
    from = clCreateBuffer(context, CL_MEM_READ_WRITE, ROOM, NULL, NULL);
    to = clCreateBuffer(context, CL_MEM_READ_WRITE, ROOM, NULL, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof from, &from));
    OK(clSetKernelArg(kernel, 1, sizeof to, &to));

    if (!strcmp(shape, "table")) {
        OK(clEnqueueWriteBuffer(queue, to, CL_TRUE, 0, 4 * BYTES, pixels, 0, NULL, NULL));
        for (int n = 0; n < count; n++) frame(BYTES);
    } else if (!strcmp(shape, "fifth")) {
        /* Every fifth frame takes COUNT ms more. */
        for (int n = 0; n < 40; n++) {
            frame(BYTES);
            usleep(1000 * (1 + (n % 5 == 0 ? count : 0)));
        }
    } else if (!strcmp(shape, "batch") || !strcmp(shape, "gated")) {
        cl_event gate = clCreateUserEvent(context, NULL);
        if (shape[0] == 'g') OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
        OK(clSetKernelArg(kernel, 0, sizeof to, &to));
        for (int n = 0; n < count; n++) launch();
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        OK(clFinish(queue));
    } else if (!strcmp(shape, "threads")) {
        for (int n = 0; n < count; n++) {
            pthread_t thread;
            MUST(!pthread_create(&thread, NULL, frame_in_thread, NULL) && !pthread_join(thread, NULL));
        }
    } else if (!strcmp(shape, "queues")) {
        for (int n = 0; n < count; n++) {
            MUST(queue = clCreateCommandQueue(context, devices[0], 0, NULL));
            frame(BYTES);
        }
    } else if (!strcmp(shape, "sizes")) {
        for (int n = 0; n < count; n++) frame(1024 + 4 * (rand() % (count / 20)));
    } else if (!strcmp(shape, "callback") || !strcmp(shape, "naps") || !strcmp(shape, "spins")) {
        for (int n = 0; n < count; n++) unblocked_frame(shape);
    } else {
        MUST(!"a known shape");
    }
}
