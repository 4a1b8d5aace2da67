/* Is not linked to OpenCL, and opens a DLL that is. First it checks what a tracer could disturb. */
#include <stdio.h>
#include <windows.h>

int main(int count, char **arguments) {
    HMODULE system = GetModuleHandleA("kernel32.dll");
    printf("OpenCL is %s\n", GetModuleHandleA("OpenCL.dll") ? "there" : "absent");
    printf("the error is kept: %d\n", !GetProcAddress(system, "clFinish") && GetLastError() == ERROR_PROC_NOT_FOUND);
    fflush(stdout);
    HMODULE library = count > 1 ? LoadLibraryA(arguments[1]) : NULL;
    return library ? ((int (*)(void))(void *)GetProcAddress(library, "ten_frames"))() : 99;
}
