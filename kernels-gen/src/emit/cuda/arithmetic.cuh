// Rust's types and arithmetic. Each section is written into a kernel only if that names `rs::` and its name.

//# infinity
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 3
template <class T> __device__ constexpr T infinity() { return 1.0f / 0.0f; }
#else
template <class T> __device__ constexpr T infinity() { return __builtin_bit_cast(f32, 0x7f800000); }
#endif
//# nan
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 3
template <class T> __device__ constexpr T nan() { return -(0.0f / 0.0f); }  // On x86 the quotient is negative.
#else
template <class T> __device__ constexpr T nan() { return __builtin_bit_cast(f32, 0x7fc00000); }
#endif
//# i128
// An exact sum of integers. NVRTC has a faster one of its own, but not on Windows.
#ifdef __CUDACC_RTC_INT128__
typedef __int128 i128;
#else
struct alignas(16) i128 {
  u64 low, high;
  i128() = default;
  template <class T> __device__ i128(T x) : low(u64(x)), high(x < T(0) ? ~0ull : 0) {}
  template <class T> __device__ explicit operator T() const { return T(low); }
  __device__ void operator+=(i128 x) { low += x.low, high += x.high + (low < x.low); }
  __device__ void operator-=(i128 x) { high -= x.high + (low < x.low), low -= x.low; }
  friend __device__ i128 operator+(i128 a, i128 b) { return a += b, a; }
  friend __device__ i128 operator-(i128 a, i128 b) { return a -= b, a; }
  friend __device__ bool operator!=(i128 a, i128 b) { return a.low != b.low || a.high != b.high; }
};
#endif
//# Array
template <class T, usize N> struct Array {
  T items[N ? N : 1];
  __device__ T& operator[](usize at) { return items[at]; }
  __device__ const T& operator[](usize at) const { return items[at]; }
};
//# repeat
template <class T, usize N> __device__ rs::Array<T, N> repeat(T value) {
  rs::Array<T, N> array;
  for (usize at = 0; at < N; ++at) array[at] = value;
  return array;
}
//# Interleaved
// One thread's private array in shared memory, with its neighbours' elements between its own.
template <class T, int Threads> struct Interleaved {
  T* first;
  __device__ T& operator[](usize at) const { return first[int(at) * Threads]; }
};
//# Option
template <class T> struct Option {
  bool is_some;
  T value;
};
//# Complex
template <class T> struct Complex {
  T re, im;
  friend __device__ Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend __device__ Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend __device__ Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend __device__ Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
  friend __device__ Complex operator+(Complex a, T b) { return {a.re + b, a.im}; }
  friend __device__ Complex operator-(Complex a, T b) { return {a.re - b, a.im}; }
  friend __device__ Complex operator*(Complex a, T b) { return {a.re * b, a.im * b}; }
  friend __device__ Complex operator/(Complex a, T b) { return {a.re / b, a.im / b}; }
  friend __device__ Complex operator+(T a, Complex b) { return {a + b.re, b.im}; }
  friend __device__ Complex operator-(T a, Complex b) { return {a - b.re, T(0) - b.im}; }
  friend __device__ Complex operator*(T a, Complex b) { return {a * b.re, a * b.im}; }
};
//# complex_div
template <class T> __device__ rs::Complex<T> complex_div(rs::Complex<T> a, rs::Complex<T> b) {
  return rs::Complex<T>{a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im} / (b.re * b.re + b.im * b.im);
}
template <class T> __device__ rs::Complex<T> complex_div(T a, rs::Complex<T> b) {
  const T norm_sqr = b.re * b.re + b.im * b.im;
  return {a * b.re / norm_sqr, T(0) - a * b.im / norm_sqr};
}
//# conj
template <class T> __device__ rs::Complex<T> conj(rs::Complex<T> z) { return {z.re, -z.im}; }
//# inv
template <class T> __device__ rs::Complex<T> inv(rs::Complex<T> z) { return rs::conj(z) / (z.re * z.re + z.im * z.im); }
//# from_polar
template <class T> __device__ rs::Complex<T> from_polar(T r, T angle) { return {r * cos(angle), r * sin(angle)}; }
//# complex_exp
template <class T> __device__ rs::Complex<T> complex_exp(rs::Complex<T> z) {
  const bool huge = z.re == z.re && z.re - z.re != 0, wild = z.im - z.im != 0;
  if (huge && z.re < 0 && wild) return {0, 0};
  if (huge && z.re > 0 && (wild || z.im == 0)) return {z.re, wild ? z.im - z.im : z.im};
  if (z.re != z.re && z.im == 0) return z;
  return rs::from_polar<T>(exp(z.re), z.im);
}
//# complex_ln
template <class T> __device__ rs::Complex<T> complex_ln(rs::Complex<T> z) { return {log(hypot(z.re, z.im)), atan2(z.im, z.re)}; }
//# complex_sqrt
template <class T> __device__ rs::Complex<T> complex_sqrt(rs::Complex<T> z) {
  if (z.im == 0 && copysign(T(1), z.re) > 0) return {sqrt(z.re), z.im};
  if (z.im == 0) return {0, copysign(sqrt(-z.re), z.im)};
  if (z.re != 0) return rs::from_polar<T>(sqrt(hypot(z.re, z.im)), atan2(z.im, z.re) / 2);
  const T side = sqrt(fabs(z.im) / 2);
  return {side, copysign(side, z.im)};
}
//# complex_cbrt
template <class T> __device__ rs::Complex<T> complex_cbrt(rs::Complex<T> z) {
  if (z.im == 0 && copysign(T(1), z.re) > 0) return {cbrt(z.re), z.im};
  if (z.im != 0 && z.re != 0) return rs::from_polar<T>(cbrt(hypot(z.re, z.im)), atan2(z.im, z.re) / 3);
  const T near = cbrt(z.im == 0 ? -z.re : fabs(z.im)) / 2, far = sqrt(T(3)) * near;
  return {z.im == 0 ? near : far, (z.im == 0 ? far : near) * copysign(T(1), z.im)};
}
//# complex_powf
template <class T> __device__ rs::Complex<T> complex_powf(rs::Complex<T> z, T power) {
  if (power == 0) return {1, 0};
  return rs::from_polar<T>(pow(hypot(z.re, z.im), power), atan2(z.im, z.re) * power);
}
//# complex_powu
template <class T> __device__ rs::Complex<T> complex_powu(rs::Complex<T> z, u32 power) {
  if (power == 0) return {1, 0};
  for (; power % 2 == 0; power /= 2) z = z * z;
  rs::Complex<T> product = z;
  while (power /= 2) {
    z = z * z;
    if (power % 2) product = product * z;
  }
  return product;
}
//# complex_powi
template <class T> __device__ rs::Complex<T> complex_powi(rs::Complex<T> z, i32 power) {
  return power < 0 ? rs::complex_powu(rs::inv(z), 0u - u32(power)) : rs::complex_powu(z, power);
}
//# complex_sin
template <class T> __device__ rs::Complex<T> complex_sin(rs::Complex<T> z) { return {sin(z.re) * cosh(z.im), cos(z.re) * sinh(z.im)}; }
//# complex_cos
template <class T> __device__ rs::Complex<T> complex_cos(rs::Complex<T> z) { return {cos(z.re) * cosh(z.im), -sin(z.re) * sinh(z.im)}; }
//# complex_sinh
template <class T> __device__ rs::Complex<T> complex_sinh(rs::Complex<T> z) { return {sinh(z.re) * cos(z.im), cosh(z.re) * sin(z.im)}; }
//# complex_cosh
template <class T> __device__ rs::Complex<T> complex_cosh(rs::Complex<T> z) { return {cosh(z.re) * cos(z.im), sinh(z.re) * sin(z.im)}; }
//# powi
template <class T> __device__ T powi(T x, i32 power) {
  T product = 1;
  for (u32 left = power < 0 ? 0u - u32(power) : power; left; left /= 2, x *= x)
    if (left % 2) product *= x;
  return power < 0 ? 1 / product : product;
}
//# rsqrt
template <class T> __device__ T rsqrt(T x) {
#ifdef __CUDA_ARCH__
  return ::rsqrt(x);
#else
  return 1 / sqrt(x);
#endif
}
//# asinh
// Rust computes the inverse hyperbolic functions by these formulas, which lose digits where C's do not.
template <class T> __device__ T asinh(T x) {
  const T size = fabs(x), inverse = 1 / size;
  return copysign(log1p(size + size / (hypot(T(1), inverse) + inverse)), x);
}
//# acosh
template <class T> __device__ T acosh(T x) { return x < 1 ? rs::nan<T>() : log(x + sqrt(x - 1) * sqrt(x + 1)); }
//# atanh
template <class T> __device__ T atanh(T x) { return T(0.5) * log1p(2 * x / (1 - x)); }
//# float_rem_euclid
template <class T> __device__ T float_rem_euclid(T a, T b) {
  const T rest = fmod(a, b);
  return rest < 0 ? rest + fabs(b) : rest;
}
//# float_div_euclid
template <class T> __device__ T float_div_euclid(T a, T b) {
  const T quotient = trunc(a / b);
  return fmod(a, b) < 0 ? (b > 0 ? quotient - 1 : quotient + 1) : quotient;
}
//# to_bits
template <class T> __device__ auto to_bits(T x) {
  if constexpr (sizeof(T) == 4) return u32(__float_as_uint(x));
  else return u64(__double_as_longlong(x));
}
//# from_bits
template <class T> __device__ auto from_bits(T bits) {
  if constexpr (sizeof(T) == 4) return __uint_as_float(bits);
  else return __longlong_as_double(bits);
}
//# next_up
template <class T> __device__ T next_up(T x) {
  const auto bits = rs::to_bits(x == 0 ? T(0) : x);
  return x < rs::infinity<T>() ? rs::from_bits(x < 0 ? bits - 1 : bits + 1) : x;
}
//# midpoint
template <class T> __device__ T midpoint(T a, T b) {
  if constexpr (sizeof(T) == 4) return T((f64(a) + f64(b)) / 2);
  else return fabs(a) < 0x1p1023 && fabs(b) < 0x1p1023 ? (a + b) / 2 : a / 2 + b / 2;
}
//# Range
template <class T> struct Range {
  static constexpr bool is_signed = T(-1) < 0;
  static constexpr T most = T(~0ull >> (64 - 8 * sizeof(T) + is_signed)), least = is_signed ? -most - 1 : 0;
};
//# saturate
// Rust's cast from a float to an integer.
// The hardware's conversion saturates too, and needs no branch that would hold up later loads.
template <class T, class F> __device__ T saturate(F x) {
  constexpr T least = rs::Range<T>::least, most = rs::Range<T>::most;
#ifdef __CUDA_ARCH__
  const F number = x == x ? x : 0;
  if constexpr (sizeof(T) == 8 && sizeof(F) == 8) return least ? T(__double2ll_rz(number)) : T(__double2ull_rz(number));
  else if constexpr (sizeof(T) == 8) return least ? T(__float2ll_rz(number)) : T(__float2ull_rz(number));
  else if constexpr (sizeof(T) == 4 && sizeof(F) == 8) return least ? T(__double2int_rz(number)) : T(__double2uint_rz(number));
  else if constexpr (sizeof(T) == 4) return least ? T(__float2int_rz(number)) : T(__float2uint_rz(number));
  else return T(fmin(fmax(number, F(least)), F(most)));
#else
  return x != x ? 0 : x <= F(least) ? least : x >= F(most) ? most : T(x);
#endif
}
//# add
// Signed overflow is undefined in C++, and small integers are promoted; these wrap.
template <class T> __device__ T add(T a, T b) { return rs::low<T>(u64(a) + u64(b)); }
//# sub
template <class T> __device__ T sub(T a, T b) { return rs::low<T>(u64(a) - u64(b)); }
//# mul
template <class T> __device__ T mul(T a, T b) { return rs::low<T>(u64(a) * u64(b)); }
//# shl
template <class T> __device__ T shl(T a, u64 by) { return T(u64(a) << by % (8 * sizeof(T))); }
//# shr
template <class T> __device__ T shr(T a, u64 by) { return T(a >> by % (8 * sizeof(T))); }
//# add_fits
template <class T> __device__ bool add_fits(T a, T b) { return b > 0 ? rs::add(a, b) > a : rs::add(a, b) <= a; }
//# sub_fits
template <class T> __device__ bool sub_fits(T a, T b) { return b > 0 ? rs::sub(a, b) < a : rs::sub(a, b) >= a; }
//# mul_fits
template <class T> __device__ bool mul_fits(T a, T b) {
  if constexpr (sizeof(T) < 8) return i64(u64(a) * u64(b)) == i64(rs::mul(a, b));
  else if constexpr (T(-1) < 0) return __mul64hi(a, b) == rs::mul(a, b) >> 63;
  else return __umul64hi(a, b) == 0;
}
//# wrapping_pow
template <class T> __device__ T wrapping_pow(T x, u32 power) {
  T product = 1;
  for (; power; power /= 2, x = rs::mul(x, x))
    if (power % 2) product = rs::mul(product, x);
  return product;
}
//# pow_fits
template <class T> __device__ bool pow_fits(T x, u32 power) {
  for (T product = 1; power; x = rs::mul(x, x)) {
    if (power % 2 && !rs::mul_fits(product, x)) return false;
    if (power % 2) product = rs::mul(product, x);
    if ((power /= 2) && !rs::mul_fits(x, x)) return false;
  }
  return true;
}
//# min
template <class T> __device__ T min(T a, T b) { return b < a ? b : a; }
//# max
template <class T> __device__ T max(T a, T b) { return b < a ? a : b; }
//# float_min
// Of two zeros Rust gives the first, and `fmin` the negative one.
template <class T> __device__ T float_min(T a, T b) { return b < rs::compared(a) || a != a ? b : a; }
//# float_max
template <class T> __device__ T float_max(T a, T b) { return b > rs::compared(a) || a != a ? b : a; }
//# count
template <class T> __device__ usize count(T start, T end) { return start < end ? usize(end) - usize(start) : 0; }
//# count_through
template <class T> __device__ usize count_through(T start, T end) {
  const usize steps = usize(end) - usize(start);
  return start <= end ? steps + (steps + 1 != 0) : 0;
}
//# div_ceil
template <class T> __device__ T div_ceil(T a, T b) { return T(a / b + (a % b != 0)); }
//# div_euclid
template <class T> __device__ T div_euclid(T a, T b) { return T(a % b >= 0 ? a / b : b > 0 ? a / b - 1 : a / b + 1); }
//# rem_euclid
template <class T> __device__ T rem_euclid(T a, T b) {
  if (b > 0 && a >= -b && a >> 1 < b) return T(a < 0 ? a + b : a < b ? a : a - b);
  return T(a % b >= 0 ? a % b : b > 0 ? a % b + b : a % b - b);
}
//# wrapped
// `a % b`, with no division for a neighbour in a periodic grid.
template <class T> __device__ T wrapped(T a, T b) { return a >> 1 >= b ? a % b : a < b ? a : a - b; }
//# isqrt
template <class T> __device__ T isqrt(T x) {
  u64 root = rs::min<u64>(u64(sqrt(f64(x))), 0xffffffff);
  while (root * root > u64(x)) --root;
  while (root < 0xffffffff && (root + 1) * (root + 1) <= u64(x)) ++root;
  return T(root);
}
//# ilog
template <class T> __device__ u32 ilog(T x, T base) {
  u32 digits = 0;
  while (x /= base) ++digits;
  return digits;
}
//# count_ones
template <class T> __device__ u32 count_ones(T x) { return __popcll(x); }
//# leading_zeros
template <class T> __device__ u32 leading_zeros(T x) { return __clzll(x) - (64 - 8 * sizeof(T)); }
//# trailing_zeros
template <class T> __device__ u32 trailing_zeros(T x) { return x ? __ffsll(x) - 1 : 8 * sizeof(T); }
//# rotate_left
template <class T> __device__ T rotate_left(T x, u32 by) { return T(rs::shl(x, by) | rs::shr(x, 0u - by)); }
//# reverse_bits
template <class T> __device__ T reverse_bits(T x) { return T(__brevll(x) >> (64 - 8 * sizeof(T))); }
//# swap_bytes
template <class T> __device__ T swap_bytes(T x) {
  u64 swapped = 0;
  for (u32 byte = 0; byte < sizeof(T); ++byte) swapped = swapped << 8 | (u64(x) >> 8 * byte & 255);
  return T(swapped);
}
//# aligned
template <class T> __device__ T* aligned(T* array) { return (T*)__builtin_assume_aligned(array, sizeof(T)); }
//# packed
template <class T> __device__ T* packed(T* array) { return (T*)__builtin_assume_aligned(array, 16); }
//# at_address
// An array whose address was read from a table. Else the compiler would allow for it to be in shared memory.
template <class T> __device__ T* at_address(u64 address) {
#ifdef __CUDA_ARCH__
  return (T*)__cvta_global_to_generic(address);
#else
  return (T*)address;
#endif
}
//# Pack
// Neighbouring elements that one instruction moves.
template <class T, usize N> struct alignas(N * sizeof(T)) Pack { rs::Array<T, N> items; };
//# load_pack
template <usize N, class T> __device__ rs::Array<T, N> load_pack(const T& first) {
  const rs::Pack<T, N> pack = *(const rs::Pack<T, N>*)&first;
  return pack.items;
}
//# store_pack
template <class T, usize N> __device__ void store_pack(T& first, const rs::Array<T, N>& items) { *(rs::Pack<T, N>*)&first = {items}; }
