// Work-arounds for faults of NVRTC and its ptxas. Each says in which of 12.0, 12.9, 13.0 and 13.5 the fault
// was seen. The sections are written into a kernel as those of the prelude are.
//
// A value is hidden by a `mov`, never by an empty `asm` that ties its output to its input. Where paths
// with one of those each meet, NVRTC 12.0 to 13.5 can take the first path's value for all.

//# chosen
// NVRTC 13.0 crashes on a choice between two structs that stands directly within braces.
template <class T> __device__ T chosen(T value) { return value; }
//# zero
// A zero that the compiler cannot see, as the host might change it.
__constant__ u32 zero = 0;
//# low
// ptxas 12.9 and 13.0 take a negation in 16 bits for exact, even that of -32768. NVRTC 12.0 to 13.5
// compare a sum of bytes without its sign, if one came in a wider load. This keeps both in 32 bits.
template <class T> __device__ T low(u64 wide) {
  if constexpr (sizeof(T) > 2) return T(wide);
  u32 word = u32(wide);
#ifdef __CUDA_ARCH__
  asm("mov.b32 %0, %1;" : "=r"(word) : "r"(word));
#endif
  return T(word);
}
//# neg
// ptxas folds a negation into the instructions that use it, and 12.9 to 13.5 then get some wrong,
// such as the sign of a negated absolute value. This is a subtraction to it.
template <class T> __device__ T neg(T x) { return rs::low<T>(u64(rs::zero) - u64(x)); }
//# float_abs
// ptxas 13.0 takes `-2.5 < fabs(x)` for true, even of a NaN. It cannot see through this mask.
template <class T> __device__ T float_abs(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 4) return __uint_as_float(__float_as_uint(x) & (0x7fffffffu ^ rs::zero));
  else return __hiloint2double(__double2hiint(x) & int(0x7fffffffu ^ rs::zero), __double2loint(x));
#else
  return fabs(x);
#endif
}
//# unfused
// ptxas 12.9 and 13.0 lose the sign of an operand when they fuse two minima or maxima of 32 bits.
template <class T> __device__ T unfused(T extreme) {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1305
  return T(extreme ^ rs::zero);
#else
  return extreme;
#endif
}
//# compared
// NVRTC 13.0 makes a minimum of `x < 0.0 ? x : 0.0`, which gives the other zero. One operand of a
// comparison of floats goes through here, so that it is not what a choice gives.
template <class T> __device__ T compared(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 4) asm("mov.f32 %0, %1;" : "=f"(x) : "f"(x));
  else asm("mov.f64 %0, %1;" : "=d"(x) : "d"(x));
#endif
  return x;
}
//# fresh
// NVRTC 13.0 and 13.5 merge loads on two paths into one from a chosen address, and take that for
// read-only if either array is. What a load from a written array gives goes through here, so it has
// a use that no other load has, and is never merged.
template <class T> __device__ T fresh(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) % 8 == 0 && alignof(T) >= 8) {
    u64 words[sizeof(T) / 8];
    memcpy(words, &value, sizeof(T));
    for (u64& word : words) asm("mov.b64 %0, %1;" : "=l"(word) : "l"(word));
    memcpy(&value, words, sizeof(T));
  } else {
    u32 words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof(T));
    for (u32& word : words) asm("mov.b32 %0, %1;" : "=r"(word) : "r"(word));
    memcpy(&value, words, sizeof(T));
  }
#endif
  return value;
}
