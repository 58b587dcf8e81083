// A stand-in for NVIDIA's driver. It copies memory and runs no kernel, and the environment sets it up:
//
//   MOCK_VERSION       its CUDA, as in 12040
//   MOCK_GPUS          how many there are
//   MOCK_ARCHITECTURE  theirs, as in 89
//   MOCK_FREE_MIB      how much of their 24 GiB is free
//   MOCK_PRIVATE       the bytes of each kernel's private memory
//   any function       the error that it returns, as in cuInit=803
//
// Built with USUAL_STATUS=34 in place of 0, it is the toolkit's stub.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

static long setting(const char* name, long usual) { return getenv(name) ? atol(getenv(name)) : usual; }

// The primary context of GPU n is n + 1.
static thread_local intptr_t current;
static thread_local int switches;

#define MAY_FAIL if (int error = setting(__func__, USUAL_STATUS)) return error
// A stream is the context that made it, and works in no other.
#define IN(stream) MAY_FAIL; if (!current || (stream) != current) return 201

extern "C" {
int mockSwitches() { return switches; }

int cuDriverGetVersion(int* version) { MAY_FAIL; *version = setting("MOCK_VERSION", 13000); return 0; }
int cuInit(unsigned) { MAY_FAIL; return 0; }
int cuGetErrorString(int, const char** text) { *text = "the mock's words"; return 0; }
int cuDeviceGetCount(int* count) { *count = setting("MOCK_GPUS", 1); return 0; }
int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char* name, int, int) { strcpy(name, "Mock 4090"); return 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int) { *bytes = size_t(24) << 30; return 0; }
int cuDeviceGetAttribute(int* value, int attribute, int) {
  const int architecture = setting("MOCK_ARCHITECTURE", 89);
  switch (attribute) {
    case 16: *value = 128; return 0;
    case 39: *value = 1536; return 0;
    case 75: *value = architecture / 10; return 0;
    case 76: *value = architecture % 10; return 0;
    case 97: *value = 99 << 10; return 0;
    default: return 1;
  }
}

int cuDevicePrimaryCtxRetain(intptr_t* context, int device) { MAY_FAIL; *context = device + 1; return 0; }
int cuCtxGetCurrent(intptr_t* context) { *context = current; return 0; }
int cuCtxSetCurrent(intptr_t context) { current = context, ++switches; return 0; }
int cuCtxGetLimit(size_t* value, int) { IN(current); *value = 1024; return 0; }

int cuModuleLoadData(intptr_t* module, const char* cubin) {
  IN(current);
  fprintf(stderr, "mock: loaded %.60s\n", cubin);
  *module = current;
  return 0;
}
int cuModuleGetFunction(char** function, intptr_t module, const char* name) { IN(module); *function = strdup(name); return 0; }
int cuFuncGetAttribute(int* value, int attribute, char*) { *value = attribute == 3 ? setting("MOCK_PRIVATE", 0) : 0; return 0; }
int cuFuncSetAttribute(char*, int, int) { IN(current); return 0; }

int cuMemGetInfo_v2(size_t* free, size_t* total) {
  IN(current);
  *free = size_t(setting("MOCK_FREE_MIB", 23 << 10)) << 20;
  return cuDeviceTotalMem_v2(total, 0);
}
int cuMemAlloc_v2(void** memory, size_t bytes) { IN(current); return posix_memalign(memory, 256, bytes) ? 2 : 0; }
int cuMemHostAlloc(void** memory, size_t bytes, unsigned) { return cuMemAlloc_v2(memory, bytes); }
int cuMemFree_v2(void* memory) { IN(current); free(memory); return 0; }
int cuMemFreeHost(void* memory) { return cuMemFree_v2(memory); }
int cuMemcpyAsync(void* to, void* from, size_t bytes, intptr_t stream) { IN(stream); memmove(to, from, bytes); return 0; }
int cuMemsetD8Async(void* to, char byte, size_t count, intptr_t stream) { IN(stream); memset(to, byte, count); return 0; }

int cuStreamCreate(intptr_t* stream, unsigned) { IN(current); *stream = current; return 0; }
int cuStreamSynchronize(intptr_t stream) { IN(stream); return 0; }
int cuStreamWaitEvent(intptr_t stream, intptr_t, unsigned) { IN(stream); return 0; }
int cuEventCreate(intptr_t* event, unsigned) { IN(current); *event = current; return 0; }
int cuEventRecord(intptr_t, intptr_t stream) { IN(stream); return 0; }
int cuEventQuery(intptr_t event) { IN(event); return 0; }
int cuEventSynchronize(intptr_t event) { IN(event); return 0; }
int cuEventElapsedTime(float* milliseconds, intptr_t start, intptr_t) { IN(start); *milliseconds = 1; return 0; }

int cuLaunchKernel(char* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned,
                   intptr_t stream, void**, void**) {
  IN(stream);
  fprintf(stderr, "mock: launched %s<<<%u, %u>>> on GPU %d\n", function, gx * gy * gz, bx * by * bz, int(current - 1));
  return 0;
}
}
