/* Legal programs that a careless fix would change or hang. The first argument picks one. Each prints what it saw. */
#include "common.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static cl_command_queue queue;
static sem_t came;
static const size_t GLOBAL = COUNT;

/* It takes long enough for a wait that was left out to show. */
static const char *STEP = "kernel void advance(global int *a) { int i = get_global_id(0), v = a[i];\n"
                          "  for (int n = 0; n < 3000; n++) v = v * 31 + (v >> 7) + n;\n"
                          "  a[i] = v; }\n";

static cl_program built(const char *text, const char *options) {
    cl_program made = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    OK(clBuildProgram(made, 0, NULL, options, NULL, NULL));
    return made;
}

static cl_mem filled(int value) {
    int data[COUNT];
    for (int n = 0; n < COUNT; n++) data[n] = value;
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, data, NULL);
}

static void launch_in(cl_command_queue where, cl_kernel kernel, cl_mem buffer, cl_event after, cl_event *event) {
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(where, kernel, 1, NULL, &GLOBAL, NULL, after != NULL, after ? &after : NULL, event));
}

static void launch(cl_kernel kernel, cl_mem buffer) { launch_in(queue, kernel, buffer, NULL, NULL); }

static void show_from(cl_command_queue where, cl_mem buffer) {
    int last;
    OK(clEnqueueReadBuffer(where, buffer, CL_TRUE, BYTES - sizeof last, sizeof last, &last, 0, NULL, NULL));
    printf("%d\n", last);
}

static void show(cl_mem buffer) { show_from(queue, buffer); }

static void run_once(cl_program from, const char *name) {
    cl_kernel kernel = clCreateKernel(from, name, NULL);
    cl_mem buffer = filled(0);
    launch(kernel, buffer);
    show(buffer);
    OK(clReleaseKernel(kernel) | clReleaseMemObject(buffer));
}

static void CL_CALLBACK buffer_gone(cl_mem buffer, void *unused) { sem_post(&came); }
static void CL_CALLBACK context_gone(cl_context gone, void *unused) { sem_post(&came); }
static void CL_CALLBACK build_done(cl_program done, void *expected) { printf("%d\n", done == expected), sem_post(&came); }

static void builds(void) {
    const char *included = "#include \"value.h\"\nkernel void k(global int *a) { a[get_global_id(0)] = VALUE; }";
    const char *plain = "kernel void k(global int *a) { a[get_global_id(0)] = N; }";
    for (int n = 0; n < 6; n++) {
        FILE *header = fopen("value.h", "w");
        fprintf(header, "#define VALUE %d\n", n / 2), fclose(header);
        cl_program made = built(included, "-I .");
        run_once(made, "k");
        OK(clReleaseProgram(made));
    }
    /* One is built again with other options while its twin has a kernel. */
    cl_program first = built(plain, "-D N=1"), twin = built(plain, "-D N=1"), owner;
    cl_kernel kernel = clCreateKernel(twin, "k", NULL);
    OK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof owner, &owner, NULL));
    printf("%d %d\n", owner == twin, clBuildProgram(twin, 0, NULL, "-D N=5", NULL, NULL));
    run_once(first, "k");
    OK(clBuildProgram(first, 0, NULL, "-D N=2", NULL, NULL));
    run_once(first, "k"), run_once(twin, "k"), run_once(built(plain, "-D N=1"), "k");
    /* A kernel keeps its program alive. */
    char options[64];
    OK(clReleaseProgram(twin) | clGetProgramBuildInfo(owner, devices[0], CL_PROGRAM_BUILD_OPTIONS, 64, options, NULL));
    puts(options);
    printf("%d\n", clBuildProgram(first, 0, NULL, "-D N=;;(", NULL, NULL));

    size_t bytes;
    OK(clGetProgramInfo(owner, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL));
    unsigned char *binary = malloc(bytes);
    OK(clGetProgramInfo(owner, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    for (int n = 0; n < 4; n++) {
        cl_int status = 1;
        cl_program loaded = clCreateProgramWithBinary(context, 1, devices, &bytes, (const unsigned char **)&binary, &status, NULL);
        OK(clBuildProgram(loaded, 0, NULL, n == 2 ? "-w" : "", n == 3 ? build_done : NULL, n == 3 ? loaded : NULL));
        if (n == 3) sem_wait(&came);
        printf("%d\n", status), run_once(loaded, "k");
        OK(clReleaseProgram(loaded));
    }
}

static void contexts(void) {
    for (int n = 0; n < 5; n++) {
        OK(clReleaseCommandQueue(queue) | clReleaseContext(context));
        if (n == 4) sem_wait(&came);
        context = clCreateContext(NULL, 1, devices, NULL, NULL, NULL);
        queue = clCreateCommandQueue(context, devices[0], n == 2 ? CL_QUEUE_PROFILING_ENABLE : 0, NULL);
        cl_command_queue_properties bits;
        OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL));
        cl_program made = built(STEP, "");
        printf("%d\n", (int)bits), run_once(made, "advance");
        OK(clReleaseProgram(made));
        if (n == 3) OK(clSetContextDestructorCallback(context, context_gone, NULL));
    }
}

/* A queue is let go of while it is held up. Its successor must not be. */
static void queues(void) {
    cl_kernel kernel = clCreateKernel(built(STEP, ""), "advance", NULL);
    cl_event gate = clCreateUserEvent(context, NULL), done;
    cl_mem held = filled(1);
    launch_in(queue, kernel, held, gate, &done);
    OK(clReleaseCommandQueue(queue) | clReleaseMemObject(held));
    queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    cl_mem next = filled(2);
    show(next);
    OK(clSetUserEventStatus(gate, CL_COMPLETE) | clWaitForEvents(1, &done));
    show(next);
}

static void kernels(void) {
    cl_program made = built(STEP, "");
    cl_mem a = filled(1), b = filled(2);
    for (int n = 0; n < 3; n++) {
        cl_kernel first = clCreateKernel(made, "advance", NULL), second = clCreateKernel(made, "advance", NULL);
        printf("%d\n", clEnqueueNDRangeKernel(queue, first, 1, NULL, &GLOBAL, NULL, 0, NULL, NULL));
        OK(clSetKernelArg(first, 0, sizeof a, &a));
        launch(second, b);
        OK(clEnqueueNDRangeKernel(queue, first, 1, NULL, &GLOBAL, NULL, 0, NULL, NULL));
        show(a), show(b);
        OK(clRetainKernel(first) | clReleaseKernel(first) | clReleaseKernel(second));
        cl_kernel third;
        OK(clCreateKernelsInProgram(made, 1, &third, NULL));
        printf("%d\n", third != first);
        OK(clReleaseKernel(first) | clReleaseKernel(third));
    }
}

static void buffers(void) {
    cl_kernel kernel = clCreateKernel(built(STEP, ""), "advance", NULL);
    for (int n = 0; n < 3; n++) {
        /* It is let go of while a command that is held up has yet to write it. */
        cl_event gate = clCreateUserEvent(context, NULL);
        cl_mem old = filled(n);
        launch_in(queue, kernel, old, gate, NULL);
        OK(clReleaseMemObject(old));
        cl_mem fresh = filled(10 + n);
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        show(fresh);
        /* A view outlives its parent. */
        cl_buffer_region all = {0, BYTES};
        cl_mem view = clCreateSubBuffer(fresh, 0, CL_BUFFER_CREATE_TYPE_REGION, &all, NULL);
        OK(clReleaseMemObject(fresh));
        cl_mem other = filled(20 + n);
        show(view), show(other);
        OK(clSetMemObjectDestructorCallback(other, buffer_gone, NULL) | clReleaseMemObject(other) | clReleaseMemObject(view));
        sem_wait(&came);

        int *own = calloc(COUNT, sizeof *own);
        own[COUNT - 1] = 30 + n;
        cl_mem hosts = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, own, NULL);
        show(hosts);
        OK(clReleaseMemObject(hosts));
    }
}

/* Ends with a wait that can be left out. */
static cl_kernel busy_on(cl_mem buffer) {
    cl_kernel kernel = clCreateKernel(built(STEP, ""), "advance", NULL);
    for (int n = 0; n < 4; n++) launch(kernel, buffer), (void)clFinish(queue);
    return kernel;
}

static void transfers(void) {
    cl_mem buffer = filled(1);
    cl_kernel kernel = busy_on(buffer);
    int data[COUNT] = {0};
    for (int n = 0; n < 3; n++) {
        launch(kernel, buffer);
        OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, data, 0, NULL, NULL) | clFinish(queue));
        printf("%d\n", data[COUNT - 1]);
        launch(kernel, buffer);
        OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, data, 0, NULL, NULL) | clFinish(queue));
        data[COUNT - 1] = -1;
        show(buffer);
    }
}

static void host_memory(void) {
    int *own = aligned_alloc(4096, BYTES), *shared;
    memset(own, 1, BYTES);
    cl_kernel kernel = busy_on(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, own, NULL));
    printf("%d\n", own[COUNT - 1]);
    MUST(shared = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0));
    memset(shared, 2, BYTES);
    OK(clSetKernelArgSVMPointer(kernel, 0, shared));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &GLOBAL, NULL, 0, NULL, NULL) | clFinish(queue));
    printf("%d\n", shared[COUNT - 1]);
}

static void *look_from_another_thread(void *buffer) {
    show_from(clCreateCommandQueue(context, devices[0], 0, NULL), buffer);
    return NULL;
}

/* Each way in which a program could notice a wait that is owed. */
static void owed(void) {
    cl_mem buffer = filled(1);
    cl_kernel kernel = busy_on(buffer);
    cl_event done, gate;
    cl_int status;
    launch_in(queue, kernel, buffer, NULL, &done);
    OK(clWaitForEvents(1, &done) | clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    printf("%d\n", status);

    launch(kernel, buffer), (void)clFinish(queue);
    launch_in(queue, kernel, buffer, gate = clCreateUserEvent(context, NULL), NULL);
    built(STEP, "-w");
    OK(clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(queue));

    pthread_t thread;
    launch(kernel, buffer), (void)clFinish(queue);
    pthread_create(&thread, NULL, look_from_another_thread, buffer), pthread_join(thread, NULL);
}

static void prints(void) {
    cl_kernel kernel = clCreateKernel(built("kernel void k(global int *a) { if (!get_global_id(0)) printf(\"k\\n\"); }", ""), "k", NULL);
    for (int n = 0; n < 4; n++) {
        launch(kernel, filled(0)), (void)clFinish(queue);
        puts("host"), fflush(stdout);
    }
    busy_on(filled(1));
}

int main(int count, char **arguments) {
    const struct { const char *name; void (*run)(void); } cases[] = {
        {"builds", builds}, {"contexts", contexts}, {"queues", queues}, {"kernels", kernels}, {"buffers", buffers},
        {"transfers", transfers}, {"host-memory", host_memory}, {"owed", owed}, {"prints", prints},
    };
    alarm(100);
    sem_init(&came, 0, 0);
    set_up();
    queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    for (size_t n = 0; n < sizeof cases / sizeof *cases; n++) {
        if (!strcmp(arguments[1], cases[n].name)) return cases[n].run(), 0;
    }
    return 2;
}
