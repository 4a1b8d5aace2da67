/* Makes the system calls that fail if their thread is stopped or gets a signal, and counts the failures. */
#include "common.h"
#include <sys/epoll.h>
#include <time.h>

int main(void) {
    set_up();
    int failed = 0, poller = epoll_create1(0);
    for (int round = 0; round < 5; round++) {
        MUST(run_frames(devices[0], 2) == 4);
        for (int n = 0; n < 40; n++) {
            struct epoll_event event;
            failed += epoll_wait(poller, &event, 1, 2) != 0;
            failed += nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL) != 0;
            for (volatile int spin = 0; spin < 200000; spin++) {}
        }
    }
    printf("%d calls failed\n", failed);
    return 0;
}
