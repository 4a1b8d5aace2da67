/* Runs ten frames on Windows, and then does what its argument names. Also built as a DLL, which `library` opens. */
#include "common.h"
#include <windows.h>

#include <shellapi.h>

static DWORD WINAPI work(void *unused) {
    (void)unused;
    for (int round = 0; round < 5; round++) MUST(run_frames(devices[0], 2) == 4);
    return 0;
}

static void *main_fiber;

static void WINAPI work_in_fiber(void *unused) {
    work(unused);
    SwitchToFiber(main_fiber);
}

static PROCESS_INFORMATION start(const char *line, DWORD flags) {
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    MUST(CreateProcessA(NULL, strdup(line), NULL, NULL, TRUE, flags, NULL, NULL, &startup, &child));
    return child;
}

static void print_arguments(void) {
    int count;
    WCHAR **words = CommandLineToArgvW(GetCommandLineW(), &count);
    for (int n = 2; n < count; n++) {
        char word[1024];
        WideCharToMultiByte(CP_UTF8, 0, words[n], -1, word, sizeof word, NULL, NULL);
        printf("[%s]", word);
    }
}

__declspec(dllexport) int ten_frames(void) {
    set_up();
    printf("result %d\n", run_frames(devices[0], 10));
    return fflush(stdout);
}

int main(int count, char **arguments) {
    const char *how = count > 1 ? arguments[1] : "";
    if (!strcmp(how, "sleep")) {
        FILE *held = fopen("held", "w"); /* Windows lets nobody remove it for as long as this process lives. */
        MUST(held);
        Sleep(300000);
    }
    ten_frames();
    if (!strcmp(how, "threads")) {
        HANDLE threads[4];
        for (int n = 0; n < 4; n++) threads[n] = CreateThread(NULL, 0, work, NULL, 0, NULL);
        WaitForMultipleObjects(4, threads, TRUE, INFINITE);
    } else if (!strcmp(how, "fiber")) {
        main_fiber = ConvertThreadToFiber(NULL);
        SwitchToFiber(CreateFiber(0, work_in_fiber, NULL));
    } else if (!strcmp(how, "child")) {
        PROCESS_INFORMATION child = start("windows.exe", CREATE_SUSPENDED);
        MUST(ResumeThread(child.hThread) == 1);
        WaitForSingleObject(child.hProcess, INFINITE);
        MUST(system("windows.exe") == 0);
    } else if (!strcmp(how, "arguments")) {
        print_arguments();
    } else if (!strcmp(how, "crash")) {
        TerminateProcess(GetCurrentProcess(), EXCEPTION_ACCESS_VIOLATION);
    } else if (!strcmp(how, "interrupt")) {
        /* Presses Ctrl-C, which neither it nor its child heeds. */
        start("windows.exe sleep", DETACHED_PROCESS);
        while (GetFileAttributesA("held") == INVALID_FILE_ATTRIBUTES) Sleep(10);
        SetConsoleCtrlHandler(NULL, TRUE);
        MUST(GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0));
        Sleep(300000);
    }
    return !strcmp(how, "fail") ? 70000 : 0;
}
