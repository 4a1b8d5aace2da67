/* bcryptprimitives.dll, as far as Rust's standard library uses it, for versions of Wine that lack it. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) { return RtlGenRandom(bytes, count); }
