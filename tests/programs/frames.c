/* Runs ten frames, and then ends in the way that its argument names. Also built as a library, for `opener`. */
#include "common.h"
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void *work(void *unused) {
    for (int round = 0; round < 25; round++) MUST(run_frames(devices[0], 2) == 4);
    return unused;
}

/* Leaves three commands in a queue that can never run them. */
static void leave_unfinished(void) {
    cl_command_queue queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    cl_event never = clCreateUserEvent(context, NULL);
    cl_kernel kernel = clCreateKernel(program, "idle", NULL);
    for (int n = 0; n < 3; n++) OK(clEnqueueTask(queue, kernel, 1, &never, NULL));
}

static void touch(const char *name) { fclose(fopen(name, "w")); }

static void await(const char *name) {
    for (int waited = 0; access(name, F_OK) != 0; waited++) {
        MUST(waited < 12000);
        usleep(10000);
    }
}

int main(int argc, char **argv) {
    const char *how = argc > 1 ? argv[1] : "";
    if (!strcmp(how, "fork") && fork() != 0) wait(NULL);
    set_up();
    printf("result %d\n", run_frames(devices[0], 10));
    fflush(stdout);
    if (!strcmp(how, "threads")) {
        pthread_t threads[4];
        for (int n = 0; n < 4; n++) pthread_create(threads + n, NULL, work, NULL);
        for (int n = 0; n < 4; n++) pthread_join(threads[n], NULL);
    } else if (!strcmp(how, "again")) {
        work(NULL);
    } else if (!strcmp(how, "exec")) {
        cl_uint count;
        if (fork() == 0) _exit(clGetPlatformIDs(0, NULL, &count));
        wait(NULL);
        execl(argv[0], argv[0], NULL);
    } else if (!strcmp(how, "abort") || !strcmp(how, "kill")) {
        leave_unfinished();
        how[0] == 'a' ? abort() : (void)raise(SIGKILL);
    } else if (!strcmp(how, "flood") || !strcmp(how, "spin")) {
        /* Waits for the test, makes more calls than a ring holds, and shows that it has come through. */
        cl_uint count;
        cl_int status;
        cl_event never = clCreateUserEvent(context, NULL);
        signal(SIGINT, SIG_DFL); /* Tests that run in the background inherit it as ignored. */
        touch("ready");
        await("go");
        if (!strcmp(how, "spin")) {
            for (int n = 0; n < 320000; n++)
                OK(clGetEventInfo(never, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
        } else {
            for (int n = 0; n < 500000; n++) OK(clGetPlatformIDs(0, NULL, &count));
        }
        MUST(run_frames(devices[0], 10) == 20);
        touch("done");
    }
    return !strcmp(how, "fail") ? 7 : 0;
}
