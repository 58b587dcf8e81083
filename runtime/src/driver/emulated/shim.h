// CUDA's names for a host compiler. It includes no header, which keeps a build short, and its own
// names start with __emu_, which keeps them apart from a kernel's.

#define __host__
#define __device__
#define __global__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)
// A host thread runs one block at a time.
#define __shared__ thread_local

typedef unsigned long long __emu_word;

extern "C" {
alignas(16) thread_local __emu_word shared_pool[__emu_shared_words];
}

struct __emu_dim3 {
  unsigned x, y, z;
};

static thread_local __emu_dim3 threadIdx, blockIdx, blockDim, gridDim;

// ---- Barriers and shuffles. These two types mirror `Meeting` and `Fibre` in block.rs.

enum __emu_meeting : unsigned { __emu_barrier, __emu_shuffle, __emu_ballot, __emu_pause };

struct __emu_fibre {
  unsigned (*suspend)(const void* yielder, __emu_meeting, unsigned mask, unsigned value, unsigned source);
  const void* yielder;
  __emu_dim3 block, thread;
};

// Null in a kernel that is not cooperative, where a meeting is a mistake of the generator.
static thread_local const __emu_fibre* __emu_running;
static thread_local bool __emu_met_alone;

static inline unsigned __emu_meet(__emu_meeting meeting, unsigned mask, unsigned value, unsigned source) {
  const __emu_fibre* fibre = __emu_running;
  if (!fibre) {
    __emu_met_alone |= meeting != __emu_pause;
    return value;
  }
  unsigned reply = fibre->suspend(fibre->yielder, meeting, mask, value, source);
  __emu_running = fibre;
  threadIdx = fibre->thread;
  return reply;
}

static inline unsigned __emu_lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}

static inline void __syncthreads() { __emu_meet(__emu_barrier, 0, 0, 0); }
static inline void __nanosleep(unsigned) { __emu_meet(__emu_pause, 0, 0, 0); }
static inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
static inline void __threadfence_block() { __threadfence(); }
static inline void __threadfence_system() { __threadfence(); }

static inline unsigned __ballot_sync(unsigned mask, int vote) { return __emu_meet(__emu_ballot, mask, vote != 0, 0); }
static inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
static inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
static inline void __syncwarp(unsigned mask = ~0u) { __ballot_sync(mask, 0); }

// A shuffle of another type must not be narrowed silently, so it does not build.
template <class T> static inline T __emu_read_lane(unsigned mask, T value, unsigned source) {
  static_assert(sizeof(T) == 4, "shuffle 32 bits at a time");
  unsigned bits;
  __builtin_memcpy(&bits, &value, 4);
  bits = __emu_meet(__emu_shuffle, mask, bits, source);
  __builtin_memcpy(&value, &bits, 4);
  return value;
}

#define memcpy(to, from, bytes) __builtin_memcpy(to, from, bytes)

template <class T> static inline T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return __emu_read_lane(mask, value, (__emu_lane() & -width) | (source & (width - 1)));
}

template <class T> static inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  unsigned lane = __emu_lane();
  delta %= 32;
  return __emu_read_lane(mask, value, lane % width >= delta ? lane - delta : lane);
}

template <class T> static inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  unsigned lane = __emu_lane();
  delta %= 32;
  return __emu_read_lane(mask, value, lane % width + delta < width ? lane + delta : lane);
}

template <class T> static inline T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
  unsigned lane = __emu_lane(), source = lane ^ (flip & 31);
  return __emu_read_lane(mask, value, source <= (lane | (width - 1)) ? source : lane);
}

// ---- Atomics, for exactly the types that CUDA has them for.

#define __emu_atomic(name, T, update)                                                                   \
  static inline T name(T* at, T x) {                                                                    \
    T old, next;                                                                                        \
    __atomic_load(at, &old, __ATOMIC_RELAXED);                                                          \
    do next = (update);                                                                                 \
    while (!__atomic_compare_exchange(at, &old, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));      \
    return old;                                                                                         \
  }

#define __emu_compare_and_swap(T)                                                                       \
  static inline T atomicCAS(T* at, T expected, T x) {                                                   \
    __atomic_compare_exchange_n(at, &expected, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);           \
    return expected;                                                                                    \
  }

#define __emu_extrema(T) __emu_atomic(atomicMin, T, x < old ? x : old) __emu_atomic(atomicMax, T, x > old ? x : old)

#define __emu_integer_atomics(T)                                                                        \
  __emu_atomic(atomicAdd, T, old + x) __emu_atomic(atomicExch, T, x) __emu_atomic(atomicAnd, T, old & x) \
  __emu_atomic(atomicOr, T, old | x) __emu_atomic(atomicXor, T, old ^ x) __emu_extrema(T) __emu_compare_and_swap(T)

__emu_integer_atomics(int)
__emu_integer_atomics(unsigned)
__emu_integer_atomics(unsigned long long)
__emu_extrema(long long)
__emu_compare_and_swap(unsigned short)
__emu_atomic(atomicExch, float, x)
__emu_atomic(atomicAdd, float, old + x)
__emu_atomic(atomicAdd, double, old + x)

// ---- Bits.

static inline int __popc(unsigned x) { return __builtin_popcount(x); }
static inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
static inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
static inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
static inline int __ffs(int x) { return __builtin_ffs(x); }
static inline int __ffsll(long long x) { return __builtin_ffsll(x); }

static inline unsigned long long __brevll(unsigned long long x) {
  x = (x >> 1 & 0x5555555555555555) | (x & 0x5555555555555555) << 1;
  x = (x >> 2 & 0x3333333333333333) | (x & 0x3333333333333333) << 2;
  x = (x >> 4 & 0x0f0f0f0f0f0f0f0f) | (x & 0x0f0f0f0f0f0f0f0f) << 4;
  return __builtin_bswap64(x);
}

static inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
static inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
static inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
static inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
static inline __emu_word __umul64hi(__emu_word a, __emu_word b) { return (unsigned __int128)a * b >> 64; }

#define __emu_reinterpret(name, From, To)                                                               \
  static inline To name(From from) {                                                                    \
    To to;                                                                                              \
    __builtin_memcpy(&to, &from, sizeof to);                                                            \
    return to;                                                                                          \
  }

__emu_reinterpret(__float_as_uint, float, unsigned)
__emu_reinterpret(__uint_as_float, unsigned, float)
__emu_reinterpret(__float_as_int, float, int)
__emu_reinterpret(__int_as_float, int, float)
__emu_reinterpret(__double_as_longlong, double, long long)
__emu_reinterpret(__longlong_as_double, long long, double)

// GCC before 11 lacks this. Kernels use it for infinity and NaN alone.
#define __builtin_bit_cast(T, bits) ((bits) == 0x7f800000 ? __builtin_inff() : __builtin_nanf(""))

// ---- The C library's mathematics. As in CUDA, the plain name of each also takes floats.

#define __emu_unary(name)                                                                               \
  extern "C" double name(double) noexcept;                                                              \
  extern "C" float name##f(float) noexcept;                                                             \
  static inline float name(float x) { return name##f(x); }

#define __emu_binary(name)                                                                              \
  extern "C" double name(double, double) noexcept;                                                      \
  extern "C" float name##f(float, float) noexcept;                                                      \
  static inline float name(float x, float y) { return name##f(x, y); }

__emu_unary(sqrt) __emu_unary(cbrt) __emu_unary(fabs)
__emu_unary(floor) __emu_unary(ceil) __emu_unary(trunc) __emu_unary(round) __emu_unary(rint)
__emu_unary(exp) __emu_unary(exp2) __emu_unary(expm1)
__emu_unary(log) __emu_unary(log2) __emu_unary(log10) __emu_unary(log1p)
__emu_unary(sin) __emu_unary(cos) __emu_unary(tan) __emu_unary(asin) __emu_unary(acos) __emu_unary(atan)
__emu_unary(sinh) __emu_unary(cosh) __emu_unary(tanh) __emu_unary(asinh) __emu_unary(acosh) __emu_unary(atanh)
__emu_unary(erf) __emu_unary(erfc) __emu_unary(tgamma) __emu_unary(lgamma)
__emu_binary(fmod) __emu_binary(fmin) __emu_binary(fmax) __emu_binary(copysign)
__emu_binary(pow) __emu_binary(hypot) __emu_binary(atan2)

extern "C" double fma(double, double, double) noexcept;
extern "C" float fmaf(float, float, float) noexcept;
static inline float fma(float x, float y, float z) { return fmaf(x, y, z); }

// Errors give the lines of the kernel's own text.
#line 1 "kernel.cu"
