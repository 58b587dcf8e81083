
#line 1 "trampoline.h"
// Follows a kernel's text, and calls it with parameters read from a launch's words.

// Mirrors `Launch` in mod.rs.
struct __emu_launch {
  const __emu_word* words;
  const __SIZE_TYPE__* parameters;
  __emu_dim3 grid, block;
};

// A parameter's type need not have a default constructor.
template <class T> union __emu_parameter {
  T value;
  __emu_parameter(const __emu_word* words) { __builtin_memcpy((void*)&value, words, sizeof(T)); }
};

template <class... T> static inline void __emu_run_threads(const __emu_fibre* fibre, const T&... arguments) {
#if __emu_cooperative
  __emu_running = fibre;
  blockIdx = fibre->block;
  threadIdx = fibre->thread;
  // The last thread is the first to run. Shared memory never starts as zeros or as another block's.
  if (threadIdx.x + 1 == blockDim.x && threadIdx.y + 1 == blockDim.y && threadIdx.z + 1 == blockDim.z)
    __builtin_memset(shared_pool, 0xa5, __emu_shared_bytes);
  __emu_kernel(arguments.value...);
#else
  // Backwards, so that a kernel that leans on the serial order gives a wrong result.
  for (blockIdx.z = gridDim.z; blockIdx.z--;)
    for (blockIdx.y = gridDim.y; blockIdx.y--;)
      for (blockIdx.x = gridDim.x; blockIdx.x--;)
        for (threadIdx.z = blockDim.z; threadIdx.z--;)
          for (threadIdx.y = blockDim.y; threadIdx.y--;)
            for (threadIdx.x = blockDim.x; threadIdx.x--;) __emu_kernel(arguments.value...);
#endif
}

template <int... I> struct __emu_indices {};
template <int N, int... I> struct __emu_count : __emu_count<N - 1, N - 1, I...> {};
template <int... I> struct __emu_count<0, I...> : __emu_indices<I...> {};

template <class... T, int... I>
static inline void __emu_unpack(void (*)(T...), __emu_indices<I...>, const __emu_launch* launch, const __emu_fibre* fibre) {
  static_assert(sizeof...(T) == sizeof...(I), "the kernel has more or fewer parameters than its launches");
  __emu_run_threads(fibre, __emu_parameter<T>(launch->words + launch->parameters[I])...);
}

template <class... T> static inline void __emu_measure(void (*)(T...), __SIZE_TYPE__* sizes) {
  ((*sizes++ = sizeof(T)), ...);
}

// Writes the size of each parameter.
extern "C" __attribute__((visibility("default"))) void __emu_parameter_sizes(__SIZE_TYPE__* sizes) {
  __emu_measure(__emu_kernel, sizes);
}

// Runs the fibre's thread of a cooperative kernel, or all threads of any other. It returns false if
// such another kernel reached a barrier or a shuffle.
extern "C" __attribute__((visibility("default"))) bool __emu_run(const __emu_launch* launch, const __emu_fibre* fibre) {
  gridDim = launch->grid;
  blockDim = launch->block;
  __emu_unpack(__emu_kernel, __emu_count<__emu_parameters>(), launch, fibre);
  return !__emu_met_alone;
}
