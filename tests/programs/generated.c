/* A legal OpenCL program, made up from the seed that is its argument.
 *
 * Each thread takes random steps with queues, buffers, views, events and callbacks, and at last lets go of
 * everything in a random order. A thread's commands form one chain, across its queues, so that all it prints
 * depends on the seed alone. A tracer must not change that, nor keep a callback from coming. */
#include "common.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <unistd.h>

enum { STEPS = 150, MOST_THREADS = 3, QUEUES = 3, BUFFERS = 4, HELD = 2 * STEPS + 32, HALF = BYTES / 2 };

typedef struct {
    cl_int (*release)(void *);
    void *object;
} Held;

typedef struct {
    uint64_t random, digest;
    int launches;
    cl_command_queue queues[QUEUES], last_queue;
    cl_mem buffers[BUFFERS];
    cl_kernel kernel;
    /* The last command's event, or null if its queue is in order and it has none. */
    cl_event last;
    /* A user event that holds the chain up, or null. */
    cl_event gate;
    /* What is released only at the end. */
    Held held[HELD];
    int held_count;
    /* Host memory that commands may still use. Each is used once. */
    int (*pages)[COUNT], pages_used;
} Thread;

/* One thread, one queue and no destructor callbacks: the kind of program in which waits can be left out. */
static int is_plain;
static cl_command_queue shared_queue;
static atomic_int callbacks_owed;
static sem_t callback_came;

static unsigned pick(Thread *t, unsigned count) {
    t->random = t->random * 6364136223846793005u + 1442695040888963407u;
    return (t->random >> 33) % count;
}

static void note(Thread *t, uint64_t value) { t->digest = (t->digest ^ value) * 1099511628211u + 1; }

static void note_all(Thread *t, const int *values) {
    for (int n = 0; n < COUNT; n++) note(t, values[n]);
}

static int *new_page(Thread *t) {
    int *page = t->pages[t->pages_used++], start = pick(t, 3);
    for (int n = 0; n < COUNT; n++) page[n] = start + n;
    return page;
}

#define LET_GO(t, release, object) let_go(t, (cl_int(*)(void *))release, object)

/* Now, or at the end. */
static void let_go(Thread *t, cl_int (*release)(void *), void *object) {
    if (pick(t, 4) == 0 && t->held_count < HELD - 32) t->held[t->held_count++] = (Held){release, object};
    else OK(release(object));
}

static void CL_CALLBACK object_gone(cl_mem object, void *unused) { sem_post(&callback_came); }
static void CL_CALLBACK context_gone(cl_context object, void *unused) { sem_post(&callback_came); }

static void CL_CALLBACK release_when_complete(cl_event event, cl_int status, void *buffer) {
    if (buffer) OK(clReleaseMemObject(buffer));
    sem_post(&callback_came);
}

/* Whether this one comes depends on timing. */
static void CL_CALLBACK call_while_under_way(cl_event event, cl_int status, void *unused) {
    cl_uint units;
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
}

static cl_command_queue new_queue(Thread *t) {
    cl_queue_properties bits = pick(t, 4), list[] = {CL_QUEUE_PROPERTIES, bits, 0};
    switch (is_plain ? 3 : pick(t, 4)) {
    case 0: return clCreateCommandQueue(context, devices[0], bits, NULL);
    case 1: return clCreateCommandQueueWithProperties(context, devices[0], list, NULL);
    case 2: return clCreateCommandQueueWithProperties(context, devices[0], NULL, NULL);
    default: OK(clRetainCommandQueue(shared_queue)); return shared_queue;
    }
}

static cl_mem new_buffer(Thread *t) {
    cl_mem_flags flags[] = {CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR, CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR};
    cl_mem_flags chosen = flags[pick(t, 3)];
    cl_mem buffer = clCreateBuffer(context, chosen, BYTES, new_page(t), NULL);
    if (!is_plain && pick(t, 3) == 0) {
        callbacks_owed++;
        OK(clSetMemObjectDestructorCallback(buffer, object_gone, NULL));
    }
    return buffer;
}

static cl_command_queue_properties bits_of(cl_command_queue queue) {
    cl_command_queue_properties bits;
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL));
    return bits;
}

/* Makes sure that the chain ends in an event. */
static void need_event(Thread *t) {
    if (!t->last) OK(clEnqueueMarkerWithWaitList(t->last_queue, 0, NULL, &t->last));
    OK(clFlush(t->last_queue));
}

static void open_gate(Thread *t) {
    if (!t->gate) return;
    OK(clSetUserEventStatus(t->gate, CL_COMPLETE));
    LET_GO(t, clReleaseEvent, t->gate);
    t->gate = NULL;
}

/* The arguments that put a command at the end of the chain. */
typedef struct {
    cl_command_queue queue;
    cl_uint count;
    cl_event before, event, *list, *event_at;
} Link;

static void begin_link(Thread *t, Link *link, cl_command_queue queue) {
    if (queue != t->last_queue) need_event(t);
    *link = (Link){.queue = queue, .count = t->last != NULL, .before = t->last};
    if (t->last) link->list = &link->before;
    if (bits_of(queue) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE || pick(t, 2)) link->event_at = &link->event;
}

static void end_link(Thread *t, Link *link) {
    if (link->before) LET_GO(t, clReleaseEvent, link->before);
    t->last = link->event;
    t->last_queue = link->queue;
}

#define LINKED(link) link.count, link.list, link.event_at

static void await_chain(Thread *t) {
    open_gate(t);
    unsigned way = pick(t, 3);
    if (way == 0) {
        OK(clFinish(t->last_queue));
        return;
    }
    need_event(t);
    cl_int status = CL_QUEUED;
    while (way == 1 && status > CL_COMPLETE) {
        usleep(50);
        OK(clGetEventInfo(t->last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    }
    OK(clWaitForEvents(1, &t->last));
    cl_ulong end;
    note(t, clGetEventProfilingInfo(t->last, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
}

static void launch(Thread *t, Link *link, cl_mem from, cl_mem to) {
    size_t global = COUNT / 2;
    cl_buffer_region half = {pick(t, 2) * HALF, HALF};
    cl_mem view = pick(t, 3) ? NULL : clCreateSubBuffer(from, 0, CL_BUFFER_CREATE_TYPE_REGION, &half, NULL);
    OK(clSetKernelArg(t->kernel, 0, sizeof from, view ? &view : &from));
    OK(clSetKernelArg(t->kernel, 1, sizeof to, &to));
    OK(clEnqueueNDRangeKernel(link->queue, t->kernel, 1, NULL, &global, NULL, LINKED((*link))));
    t->launches++;
    if (view) LET_GO(t, clReleaseMemObject, view);
}

static void map_and_unmap(Thread *t, cl_command_queue queue, cl_mem buffer) {
    Link link;
    int blocks = pick(t, 2), looks = blocks || pick(t, 2);
    if (blocks) open_gate(t);
    begin_link(t, &link, queue);
    int *region = clEnqueueMapBuffer(queue, buffer, blocks, CL_MAP_READ | CL_MAP_WRITE, 0, BYTES, LINKED(link), NULL);
    end_link(t, &link);
    if (looks) {
        if (!blocks) await_chain(t);
        note_all(t, region);
        region[pick(t, COUNT)]++;
    }
    begin_link(t, &link, queue);
    OK(clEnqueueUnmapMemObject(queue, buffer, region, LINKED(link)));
    end_link(t, &link);
}

static void queue_command(Thread *t) {
    Link link;
    cl_command_queue queue = t->queues[pick(t, QUEUES)];
    unsigned first = pick(t, BUFFERS), kind = pick(t, 9), pattern = pick(t, 100), blocks = pick(t, 2);
    cl_mem a = t->buffers[first], b = t->buffers[(first + 1) % BUFFERS];
    size_t origin[] = {0, 0, 0}, region[] = {64, 16, 1};
    int read[COUNT];
    if (kind == 8) return map_and_unmap(t, queue, a);
    if (kind == 0 || (kind < 3 && blocks)) open_gate(t);
    begin_link(t, &link, queue);
    switch (kind) {
    case 0:
        OK(clEnqueueReadBuffer(queue, a, CL_TRUE, 0, BYTES, read, LINKED(link)));
        note_all(t, read);
        break;
    case 1: OK(clEnqueueWriteBuffer(queue, a, blocks, 0, BYTES, new_page(t), LINKED(link))); break;
    case 2:
        OK(clEnqueueWriteBufferRect(queue, a, blocks, origin, origin, region, 0, 0, 256, 0, new_page(t), LINKED(link)));
        break;
    case 3: OK(clEnqueueFillBuffer(queue, a, &pattern, sizeof pattern, 0, HALF, LINKED(link))); break;
    case 4: OK(clEnqueueCopyBuffer(queue, a, b, 0, HALF, HALF, LINKED(link))); break;
    default: launch(t, &link, a, b);
    }
    end_link(t, &link);
    if (is_plain && pick(t, 2)) await_chain(t);
}

static void close_gate(Thread *t) {
    if (t->gate) return;
    need_event(t);
    cl_event both[] = {t->last, t->gate = clCreateUserEvent(context, NULL)};
    OK(clEnqueueMarkerWithWaitList(t->last_queue, 2, both, &t->last));
    LET_GO(t, clReleaseEvent, both[0]);
}

static void add_callback(Thread *t) {
    unsigned kind = pick(t, 3);
    cl_mem buffer = t->buffers[pick(t, BUFFERS)];
    need_event(t);
    if (kind > 0) {
        OK(clSetEventCallback(t->last, kind == 1 ? CL_RUNNING : CL_SUBMITTED, call_while_under_way, NULL));
        return;
    }
    callbacks_owed++;
    OK(clRetainMemObject(buffer) | clSetEventCallback(t->last, CL_COMPLETE, release_when_complete, buffer));
}

/* What a tracer changes, and errors, must look as they would without it. */
static void ask(Thread *t) {
    cl_command_queue queue = t->queues[pick(t, QUEUES)];
    cl_queue_properties list[8] = {0};
    size_t bytes = 0;
    cl_int status;
    note(t, bits_of(queue));
    note(t, clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &bytes));
    note(t, bytes + list[1]);
    note(t, clEnqueueUnmapMemObject(queue, t->buffers[0], (void *)8, 0, NULL, NULL));
    note(t, clEnqueueWriteBuffer(queue, t->buffers[0], CL_TRUE, 0, 2 * BYTES, (void *)8, 0, NULL, NULL));
    note(t, clCreateKernel(program, "absent", &status) ? 0 : status);
}

static void replace_object(Thread *t) {
    unsigned kind = pick(t, 3), queue = pick(t, QUEUES), buffer = pick(t, BUFFERS);
    if (kind == 0 && t->queues[queue] != t->last_queue) {
        LET_GO(t, clReleaseCommandQueue, t->queues[queue]);
        t->queues[queue] = new_queue(t);
    } else if (kind == 1) {
        LET_GO(t, clReleaseMemObject, t->buffers[buffer]);
        t->buffers[buffer] = new_buffer(t);
    } else {
        LET_GO(t, clReleaseKernel, t->kernel);
        cl_program own = pick(t, 4) ? NULL : clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
        if (own) OK(clBuildProgram(own, 0, NULL, "-D UNUSED=1", NULL, NULL));
        t->kernel = clCreateKernel(own ? own : program, "add", NULL);
        if (own) LET_GO(t, clReleaseProgram, own);
    }
}

static void *run(void *argument) {
    Thread *t = argument;
    t->pages = aligned_alloc(4096, (STEPS + BUFFERS) * sizeof *t->pages);
    for (int n = 0; n < QUEUES; n++) t->last_queue = t->queues[n] = new_queue(t);
    for (int n = 0; n < BUFFERS; n++) t->buffers[n] = new_buffer(t);
    t->kernel = clCreateKernel(program, "add", NULL);
    for (int step = 0; step < STEPS; step++) {
        switch (pick(t, 14)) {
        case 0: await_chain(t); break;
        case 1: close_gate(t); break;
        case 2: ask(t); break;
        case 3: replace_object(t); break;
        case 4:
        case 5: add_callback(t); break;
        /* Long enough for a tracer to look for finished commands. */
        case 6: usleep(pick(t, 8) ? 0 : 21000); break;
        default: queue_command(t);
        }
    }
    /* The last commands are not waited for. Their end is heard of by a callback. */
    open_gate(t);
    need_event(t);
    callbacks_owed++;
    OK(clSetEventCallback(t->last, CL_COMPLETE, release_when_complete, NULL));
    Held *held = t->held;
    held[t->held_count++] = (Held){(cl_int(*)(void *))clReleaseEvent, t->last};
    held[t->held_count++] = (Held){(cl_int(*)(void *))clReleaseKernel, t->kernel};
    for (int n = 0; n < QUEUES; n++) held[t->held_count++] = (Held){(cl_int(*)(void *))clReleaseCommandQueue, t->queues[n]};
    for (int n = 0; n < BUFFERS; n++) held[t->held_count++] = (Held){(cl_int(*)(void *))clReleaseMemObject, t->buffers[n]};
    while (t->held_count > 0) {
        Held *chosen = &held[pick(t, t->held_count)];
        OK(chosen->release(chosen->object));
        *chosen = held[--t->held_count];
    }
    return NULL;
}

int main(int count, char **arguments) {
    static Thread threads[MOST_THREADS];
    pthread_t ids[MOST_THREADS];
    int seed = atoi(arguments[1]), thread_count = 1 + seed % MOST_THREADS, launches = 0;
    is_plain = seed % (2 * MOST_THREADS) == MOST_THREADS;
    alarm(100);
    sem_init(&callback_came, 0, 0);
    set_up();
    shared_queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    if (seed % 4 == 0) {
        callbacks_owed++;
        OK(clSetContextDestructorCallback(context, context_gone, NULL));
    }
    for (int n = 0; n < thread_count; n++) {
        threads[n].random = seed * MOST_THREADS + n;
        pthread_create(&ids[n], NULL, run, &threads[n]);
    }
    for (int n = 0; n < thread_count; n++) {
        pthread_join(ids[n], NULL);
        printf("thread %d saw %016llx\n", n, (unsigned long long)threads[n].digest);
        launches += threads[n].launches;
    }
    OK(clReleaseCommandQueue(shared_queue) | clReleaseProgram(program) | clReleaseContext(context));
    for (int n = 0; n < callbacks_owed; n++) sem_wait(&callback_came);
    printf("%d callbacks came\n%d launches\n", callbacks_owed, launches);
}
