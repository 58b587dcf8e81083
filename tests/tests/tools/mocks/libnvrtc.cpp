// A stand-in for the NVRTC of version MAJOR.MINOR, which compiles for ARCHITECTURES. Its "cubin" says
// which version made it, and for what.
#include <cstdio>
#include <cstring>

static const int architectures[] = {ARCHITECTURES};
static thread_local char cubin[100];

extern "C" {
int nvrtcVersion(int* major, int* minor) { *major = MAJOR, *minor = MINOR; return 0; }
int nvrtcGetNumSupportedArchs(int* count) { *count = sizeof architectures / sizeof(int); return 0; }
int nvrtcGetSupportedArchs(int* list) { memcpy(list, architectures, sizeof architectures); return 0; }
int nvrtcCreateProgram(void**, const char*, const char*, int, void*, void*) { return 0; }
int nvrtcCompileProgram(void*, int, const char** options) {
  snprintf(cubin, sizeof cubin, "%d.%d for %s", MAJOR, MINOR, strchr(options[0], '=') + 1);
  return 0;
}
int nvrtcGetCUBINSize(void*, size_t* bytes) { *bytes = sizeof cubin; return 0; }
int nvrtcGetCUBIN(void*, char* to) { memcpy(to, cubin, sizeof cubin); return 0; }
int nvrtcDestroyProgram(void**) { return 0; }
}
