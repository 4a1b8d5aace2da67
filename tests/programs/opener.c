/* opener LIBRARY [deep]: opens `frames` as a library and runs it. First it looks up what a tracer could disturb. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    printf("OpenCL is %s\n", dlsym(RTLD_DEFAULT, "clGetPlatformIDs") || !dlerror() ? "there" : "absent");
    printf("no error is left: %d\n", !dlerror());
    /* Seen from here, the next `dlsym` is the one that we are bound to. Seen from the tracer, it is not. */
    printf("RTLD_NEXT starts here: %d\n", dlsym(RTLD_NEXT, "dlsym") == dlsym(RTLD_DEFAULT, "dlsym"));
    fflush(stdout);
    void *library = dlopen(argv[1], RTLD_NOW | (argc > 2 ? RTLD_DEEPBIND : 0));
    if (!library) return fputs(dlerror(), stderr), 99;
    return ((int (*)(int, char **))dlsym(library, "main"))(1, argv);
}
