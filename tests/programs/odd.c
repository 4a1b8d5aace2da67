/* Legal programs that a tracer can easily harm or miss. The argument says which. */
#include "common.h"

#include <CL/cl_ext.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { FRAMES = 30 };

static cl_platform_id platform;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem from, to;
static size_t global = COUNT;
static int data[COUNT] = {1};
static sem_t called;

static void launch(cl_uint count, const cl_event *list, cl_event *event) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, count, list, event));
}

static void frame(void) {
    OK(clEnqueueWriteBuffer(queue, from, CL_FALSE, 0, BYTES, data, 0, NULL, NULL));
    launch(0, NULL, NULL);
    OK(clEnqueueReadBuffer(queue, to, CL_TRUE, 0, BYTES, data, 0, NULL, NULL));
}

/* The pause makes sure that a tracer would want to collect times now. */
static void CL_CALLBACK call_within_callback(cl_event event, cl_int status, void *unused) {
    usleep(30000);
    OK(clRetainMemObject(from) | clReleaseMemObject(from));
}

/* PoCL runs such a callback while it holds the event's lock. */
static void submitted(void) {
    for (int n = 0; n < 3; n++) {
        cl_event gate = clCreateUserEvent(context, NULL), event;
        launch(1, &gate, &event);
        OK(clSetEventCallback(event, CL_SUBMITTED, call_within_callback, NULL));
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        OK(clFinish(queue) | clReleaseEvent(event) | clReleaseEvent(gate));
    }
}

static void CL_CALLBACK launch_next(cl_event event, cl_int status, void *unused) {
    static int left = FRAMES;
    cl_event next;
    if (left-- == 0) {
        sem_post(&called);
        return;
    }
    launch(0, NULL, &next);
    OK(clSetEventCallback(next, CL_COMPLETE, launch_next, NULL) | clFlush(queue) | clReleaseEvent(next));
}

/* All its work is queued from callbacks. */
static void chain(void) {
    launch_next(NULL, CL_COMPLETE, NULL);
    sem_wait(&called);
}

static ucontext_t home, fiber;
static size_t padding;

static void __attribute__((noinline)) finish_below(size_t bytes) {
    volatile char pad[bytes];
    pad[0] = 0;
    OK(clFinish(queue));  // fiber
    pad[0] = 1;
}

static void fiber_body(void) { finish_below(padding); }

static void run_fiber(char *stack, size_t bytes, size_t pad) {
    padding = pad;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    fiber.uc_link = &home;
    makecontext(&fiber, fiber_body, 0);
    swapcontext(&home, &fiber);
}

/* The same call at the same address, on a fiber whose upper half has been freed in between. */
static void fibers(void) {
    size_t half = 256 << 10;
    char *stack = mmap(NULL, 2 * half, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run_fiber(stack, 2 * half, half + 64);
    munmap(stack + half, half);
    run_fiber(stack, half, 64);
}

static void CL_CALLBACK context_gone(cl_context gone, void *unused) { sem_post(&called); }

/* Lets go of everything while a launch is under way, and makes no further call. */
static void destructor(int is_set_last) {
    if (!is_set_last) OK(clSetContextDestructorCallback(context, context_gone, NULL));
    launch(0, NULL, NULL);
    OK(clFlush(queue) | clReleaseKernel(kernel) | clReleaseMemObject(from) | clReleaseMemObject(to));
    OK(clReleaseProgram(program) | clReleaseCommandQueue(queue));
    if (is_set_last) OK(clSetContextDestructorCallback(context, context_gone, NULL));
    OK(clReleaseContext(context));
    sem_wait(&called);
}

/* Queues a map, a transfer from it and its unmap, while the region is as unreadable as some drivers leave it. */
static void early_unmap(void) {
    void *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cl_mem mapped = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, pages, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    mprotect(pages, BYTES, PROT_NONE);
    void *region = clEnqueueMapBuffer(queue, mapped, CL_FALSE, CL_MAP_WRITE, 0, BYTES, 1, &gate, NULL, NULL);
    OK(clEnqueueWriteBuffer(queue, from, CL_FALSE, 0, BYTES, region, 0, NULL, NULL));
    OK(clEnqueueUnmapMemObject(queue, mapped, region, 0, NULL, NULL));
    mprotect(pages, BYTES, PROT_READ | PROT_WRITE);
    OK(clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(queue));
}

static void await_signal(int number) {
    static sigset_t awaited;
    sigaddset(&awaited, number);
    frame();
    fclose(fopen("ready", "w"));
    OK(sigwait(&awaited, &number));
    printf("signal %d\n", number);
}

/* Ten good frames, and then a wait for a launch behind an event that nobody sets. */
static void hang(void) {
    for (int n = 0; n < 10; n++) frame();
    cl_event gate = clCreateUserEvent(context, NULL);
    launch(1, &gate, NULL);
    alarm(2);
    clFinish(queue);  // hang
}

static void crash(void) {
    frame();
    clSetKernelArg(kernel, 0, sizeof from, (void *)8);  // crash
}

static void *fail_and_abort(void *unused) {
    usleep(500000);
    clCreateKernel(program, "missing", NULL);  // give up
    abort();
}

/* One thread ends the program over a failed call, while another waits. */
static void give_up(void) {
    pthread_t thread;
    frame();
    cl_event gate = clCreateUserEvent(context, NULL);
    launch(1, &gate, NULL);
    pthread_create(&thread, NULL, fail_and_abort, NULL);
    clFinish(queue);
}

#define EXTENSION(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))

static void command_buffer(int launches) {
    cl_command_buffer_khr buffer = EXTENSION(clCreateCommandBufferKHR)(1, &queue, NULL, NULL);
    for (int n = 0; n < launches; n++) {
        OK(EXTENSION(clCommandNDRangeKernelKHR)(buffer, NULL, NULL, kernel, 1, NULL, &global, NULL, 0, NULL, NULL, NULL));
    }
    OK(EXTENSION(clFinalizeCommandBufferKHR)(buffer));
    clEnqueueCommandBufferKHR_fn enqueue = EXTENSION(clEnqueueCommandBufferKHR);
    for (int n = 0; n < FRAMES; n++) {
        data[0] = 1;
        OK(clEnqueueWriteBuffer(queue, from, CL_FALSE, 0, BYTES, data, 0, NULL, NULL));
        OK(enqueue(0, NULL, buffer, 0, NULL, NULL));  // buffer
        OK(clEnqueueReadBuffer(queue, to, CL_TRUE, 0, BYTES, data, 0, NULL, NULL) | clFinish(queue));
    }
}

static void unknown_extension(const char *name) {
    MUST(clGetExtensionFunctionAddressForPlatform(platform, name));
    for (int n = 0; n < FRAMES; n++) frame();
}

static void queued_free(void) {
    for (int n = 0; n < 300; n++) {
        void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
        OK(clSetKernelArgSVMPointer(kernel, 0, shared));
        launch(0, NULL, NULL);
        OK(clEnqueueSVMFree(queue, 1, &shared, NULL, NULL, 0, NULL, NULL) | clFinish(queue));
    }
}

int main(int count, char **arguments) {
    const char *mode = arguments[1];
    int number = count > 2 ? atoi(arguments[2]) : 0;
    if (!strcmp(mode, "signal")) {
        sigset_t blocked;
        sigemptyset(&blocked);
        sigaddset(&blocked, number);
        pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    }
    alarm(100);
    sem_init(&called, 0, 0);
    set_up();
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    kernel = clCreateKernel(program, "add", NULL);
    from = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, data, NULL);
    to = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, data, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof from, &from) | clSetKernelArg(kernel, 1, sizeof to, &to));

    if (!strcmp(mode, "submitted")) submitted();
    else if (!strcmp(mode, "chain")) chain();
    else if (!strcmp(mode, "fibers")) fibers();
    else if (!strcmp(mode, "destructor")) destructor(number);
    else if (!strcmp(mode, "early-unmap")) early_unmap();
    else if (!strcmp(mode, "signal")) await_signal(number);
    else if (!strcmp(mode, "hang")) hang();
    else if (!strcmp(mode, "crash")) crash();
    else if (!strcmp(mode, "give-up")) give_up();
    else if (!strcmp(mode, "command-buffer")) command_buffer(number);
    else if (!strcmp(mode, "extension")) unknown_extension(arguments[2]);
    else if (!strcmp(mode, "queued-free")) queued_free();
    else return 2;
    printf("done %d\n", data[0]);
}
