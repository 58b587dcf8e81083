// Division and square root without their branch for extreme operands, so that several can overlap.
//
// Each refines the hardware's estimate by Newton's method, and rounds as IEEE 754 does if its operands
// are of a usual size: within 2^60 of one for `f32`, and within 2^470 for `f64`. `extremity` tells
// whether all have been.

//# high_word
template <class T> __device__ u32 high_word(T x) { return u32(rs::to_bits(x) >> (8 * sizeof(T) - 32)); }
//# note_operand
__device__ void note_operand(u32& extremity, u32 high_word) { extremity = rs::max(extremity, high_word - 0x21800000); }
//# is_usual
__device__ bool is_usual(u32 extremity) { return extremity < 0x3c000000; }
//# usual_sqrt
template <class T> __device__ T usual_sqrt(u32& extremity, T x) {
  rs::note_operand(extremity, rs::high_word(x));
#ifdef __CUDA_ARCH__
  T inverse;
  if constexpr (sizeof(T) == 4) {
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
  } else {
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(x));
    inverse = __hiloint2double(rs::high_word(inverse), rs::high_word(x) - 0x03500000);
    const T error = fma(x, -(inverse * inverse), 1.0);
    inverse = fma(fma(error, 0.375, 0.5), inverse * error, inverse);
  }
  const T root = x * inverse;
  return fma(fma(-root, root, x), T(0.5) * inverse, root);
#else
  return rs::is_usual(extremity) ? sqrt(x) : T(7);
#endif
}
//# usual_quotient
template <class T> __device__ T usual_quotient(u32& extremity, T a, T b) {
  rs::note_operand(extremity, rs::high_word(a == 0 ? T(1) : a) & 0x7fffffff);
  rs::note_operand(extremity, rs::high_word(b) & 0x7fffffff);
#ifdef __CUDA_ARCH__
  T inverse;
  if constexpr (sizeof(T) == 4) {
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
  } else {
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
    inverse = __hiloint2double(rs::high_word(inverse), 1);
    const T error = fma(-b, inverse, 1.0);
    inverse = fma(inverse, fma(error, error, error), inverse);
  }
  inverse = fma(inverse, fma(-b, inverse, T(1)), inverse);
  const T quotient = a * inverse;
  // The correction would lose the sign of a zero.
  return copysign(fma(inverse, fma(-b, quotient, a), quotient), quotient);
#else
  return rs::is_usual(extremity) ? a / b : T(7);
#endif
}
