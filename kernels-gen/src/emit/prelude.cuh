//# (none)
// What kernels share. Each section is written into a kernel only if that names `rs::` and its name.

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
template <class T, class F> __device__ T saturate(F x) {
  constexpr T least = rs::Range<T>::least, most = rs::Range<T>::most;
  return x != x ? 0 : x <= F(least) ? least : x >= F(most) ? most : T(x);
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
template <class T> __device__ T min(T a, T b) { return rs::unfused(b < a ? b : a); }
//# max
template <class T> __device__ T max(T a, T b) { return rs::unfused(b < a ? a : b); }
//# float_min
// Of two zeros Rust gives the first, and `fmin` the negative one.
template <class T> __device__ T float_min(T a, T b) { return b < a || a != a ? b : a; }
//# float_max
template <class T> __device__ T float_max(T a, T b) { return b > a || a != a ? b : a; }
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
//# take
// Takes one loop's counter off the number of a cell.
template <class T, class U> __device__ T take(T& cell, U extent) {
  const T all = cell;
  cell /= T(extent);
  return all - cell * T(extent);
}
//# first_of
// The first of a thread's points, which lie a warp apart so that each access coalesces.
template <int Points, class T> __device__ T first_of(T thread) { return thread / 32 * 32 * Points + thread % 32; }
//# aligned
template <class T> __device__ T* aligned(T* array) { return (T*)__builtin_assume_aligned(array, sizeof(T)); }
//# packed
template <class T> __device__ T* packed(T* array) { return (T*)__builtin_assume_aligned(array, 16); }
//# Pack
// Neighbouring elements that one instruction moves.
template <class T, int N> struct alignas(N * sizeof(T)) Pack {
  T items[N];
  __device__ T& operator[](usize at) { return items[at]; }
};
//# Fault
// Mirrors `Fault` in the runtime.
struct Fault {
  u64 ticket, thread;
  u32 lock, check;
  u64 values[4];
  u32* flag;
};
//# fail
// Records a failed check, unless an earlier launch or a lower thread has recorded one.
__device__ __noinline__ void fail(rs::Fault* record, u64 ticket, u32 check, u64 a = 0, u64 b = 0, u64 c = 0, u64 d = 0) {
  volatile rs::Fault* fault = record;
  const u64 block = blockIdx.x + gridDim.x * (blockIdx.y + u64(gridDim.y) * blockIdx.z);
  const u64 thread = block << 10 | (threadIdx.x + blockDim.x * threadIdx.y);
  const auto is_first = [&] { return ticket < fault->ticket || (ticket == fault->ticket && thread < fault->thread); };
  while (is_first()) {
    if (atomicCAS(&record->lock, 0u, 1u)) continue;
    __threadfence();
    if (is_first()) {
      fault->thread = ~0ull;
      __threadfence();
      fault->ticket = ticket, fault->check = check;
      fault->values[0] = a, fault->values[1] = b, fault->values[2] = c, fault->values[3] = d;
      __threadfence();
      fault->thread = thread;
      *(volatile u32*)fault->flag = 1;
    }
    __threadfence();
    atomicExch(&record->lock, 0u);
  }
}
//# Sum
struct Sum {
  template <class T> static __device__ T of(T a, T b) { return a + b; }
  static __device__ i32 of(i32 a, i32 b) { return i32(u32(a) + u32(b)); }
  static __device__ i64 of(i64 a, i64 b) { return i64(u64(a) + u64(b)); }
};
//# Product
struct Product {
  template <class T> static __device__ T of(T a, T b) { return T(u64(a) * u64(b)); }
  template <class T> static __device__ rs::Complex<T> of(rs::Complex<T> a, rs::Complex<T> b) { return a * b; }
  static __device__ f32 of(f32 a, f32 b) { return a * b; }
  static __device__ f64 of(f64 a, f64 b) { return a * b; }
};
//# Min
struct Min {
  template <class T> static __device__ T of(T a, T b) { return b < a || a != a ? b : a; }
  static __device__ i32 of(i32 a, i32 b) { return rs::min(a, b); }
  static __device__ u32 of(u32 a, u32 b) { return rs::min(a, b); }
};
//# Max
struct Max {
  template <class T> static __device__ T of(T a, T b) { return b > a || a != a ? b : a; }
  static __device__ i32 of(i32 a, i32 b) { return rs::max(a, b); }
  static __device__ u32 of(u32 a, u32 b) { return rs::max(a, b); }
};
//# And
struct And {
  template <class T> static __device__ T of(T a, T b) { return a & b; }
};
//# Or
struct Or {
  template <class T> static __device__ T of(T a, T b) { return a | b; }
};
//# Xor
struct Xor {
  template <class T> static __device__ T of(T a, T b) { return a ^ b; }
};
//# Words
// A value as the 32-bit words in which shuffles and atomics move it.
template <class T> struct Words {
  static constexpr int count = (sizeof(T) + 3) / 4;
  u32 words[count];
  __device__ static Words of(T value) {
    Words whole{};
    memcpy(whole.words, &value, sizeof(T));
    return whole;
  }
  __device__ T value() const {
    T value;
    memcpy(&value, words, sizeof(T));
    return value;
  }
};
//# from_lane
template <class T> __device__ T from_lane(T value, u32 lane) {
  auto parts = rs::Words<T>::of(value);
  for (int at = 0; at < parts.count; ++at) parts.words[at] = __shfl_sync(~0u, parts.words[at], lane);
  return parts.value();
}
//# warp_total
// Combines the values of a warp in a fixed order, and gives every thread the same bits.
template <class Op, class T> __device__ T warp_total(T value) {
  for (u32 apart = 16; apart; apart /= 2) value = Op::of(value, rs::from_lane(value, threadIdx.x % 32 ^ apart));
  return rs::from_lane(value, 0);
}
//# block_total
// Combines the values of a block in a fixed order, for its first thread.
template <class Op, class T> __device__ T block_total(T value) {
  __shared__ T warps[32];
  value = rs::warp_total<Op>(value);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x == 0)
    for (u32 warp = 1; warp < blockDim.x / 32; ++warp) value = Op::of(value, warps[warp]);
  __syncthreads();
  return value;
}
//# from_above
// The value of the thread that is `apart` above in the block, or the own if there is none.
template <class T> __device__ T from_above(T value, u32 apart) {
  __shared__ u32 warps[32];
  const u32 thread = threadIdx.x;
  if (apart < 32) return rs::from_lane(value, thread % 32 + apart < 32 ? thread + apart : thread);
  auto parts = rs::Words<T>::of(value);
  for (u32& word : parts.words) {
    if (thread % 32 == 0) warps[thread / 32] = word;
    __syncthreads();
    if (thread + apart < blockDim.x) word = warps[(thread + apart) / 32];
    __syncthreads();
  }
  return parts.value();
}
//# is_last_block
// Whether all other blocks have stored their shares. It leaves the counter at zero again.
__device__ bool is_last_block(u32* finished) {
  __shared__ bool last;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicAdd(finished, 1u) == gridDim.x - 1;
    __threadfence();
    if (last) *finished = 0;
  }
  __syncthreads();
  return last;
}
//# update
// Any atomic update, by compare-and-swap on the word around the value. It gives the old value.
template <class Op, class T> __device__ T update(T* at, T x) {
  if constexpr (sizeof(T) == 8) {
    union { u64 bits; T value; } old{*(volatile u64*)at}, next;
    for (u64 seen;; old.bits = seen) {
      next.value = Op::of(old.value, x);
      if (next.bits == old.bits || (seen = atomicCAS((u64*)at, old.bits, next.bits)) == old.bits) return old.value;
    }
  } else {
    u32* const word = (u32*)(u64(at) & ~3ull);
    const u32 slot = u64(at) % 4 / sizeof(T);
    union { u32 bits; T values[4 / sizeof(T)]; } old{*(volatile u32*)word}, next;
    for (u32 seen;; old.bits = seen) {
      next.bits = old.bits;
      next.values[slot] = Op::of(old.values[slot], x);
      if (next.bits == old.bits || (seen = atomicCAS(word, old.bits, next.bits)) == old.bits) return old.values[slot];
    }
  }
}
//# add_atomically
// The hardware's addition flushes subnormal numbers. Only an addend this small can leave or show one.
__device__ f32 add_atomically(f32* at, f32 x) { return fabs(x) < 0x1p-100f ? rs::update<rs::Sum>(at, x) : atomicAdd(at, x); }
//# Pushed
// One push, with its position in the serial order.
template <class T> struct Pushed {
  u64 order;
  T value;
};
//# row_of
// The last row whose first cell is not after `cell`.
template <class T> __device__ T row_of(const u64* __restrict__ first, T rows, u64 cell) {
  T row = 0;
  // Three loads that do not wait for each other take little longer than one.
  for (T quarter; (quarter = rows / 4); rows -= 3 * quarter) {
    const u64* const at = first + row;
    row += quarter * ((at[quarter] <= cell) + (at[2 * quarter] <= cell) + (at[3 * quarter] <= cell));
  }
  while (rows > 1) {
    const T half = rows / 2;
    if (first[row + half] <= cell) row += half;
    rows -= half;
  }
  return row;
}
//# next_tile
// Hands out the tiles of a scan in order, so that a block waits only for blocks that have started.
__device__ u64 next_tile(u64* tiles) {
  __shared__ u64 tile;
  if (threadIdx.x == 0) tile = atomicAdd(tiles, 1ull);
  __syncthreads();
  return tile;
}
//# sum_before_tile
// Publishes a tile's sum and finds the sum of all before it, by decoupled look-back. One warp calls it.
// Each word holds 32 bits of a sum and a mark: 1 for a tile's own, 2 for all up to it.
template <class T> __device__ T sum_before_tile(u64* tiles, u64 tile, T own, T start, T zero, bool exact) {
  constexpr int words = rs::Words<T>::count;
  const u32 lane = threadIdx.x % 32;
  volatile u64* const sums = tiles + 1;
  const auto publish = [&](T sum, u64 mark) {
    const auto parts = rs::Words<T>::of(sum);
    for (int word = 0; word < words && lane == 0; ++word) sums[tile * words + word] = mark << 32 | parts.words[word];
  };
  T before = tile ? zero : start;
  if (tile) publish(own, 1);
  for (i64 nearest = i64(tile) - 1; nearest >= 0;) {
    rs::Words<T> seen = rs::Words<T>::of(zero);
    u32 mark = 1;
    for (int word = 0; word < words && nearest >= lane; ++word) {
      const u64 read = sums[(nearest - lane) * words + word];
      mark = word == 0 || read >> 32 == mark ? read >> 32 : 0;
      seen.words[word] = u32(read);
    }
    const u32 whole = __ballot_sync(~0u, mark == 2), farthest = whole ? __ffs(whole) - 1 : 31;
    if (__any_sync(~0u, mark == 0 && lane <= farthest) || (!whole && !exact)) continue;
    if (exact) {
      before = rs::Sum::of(before, rs::warp_total<rs::Sum>(lane <= farthest ? seen.value() : zero));
    } else {
      // Adding forwards gives the bits of a serial chain, wherever the look-back ended.
      for (int from = farthest; from >= 0; --from) before = rs::Sum::of(before, rs::from_lane(seen.value(), from));
    }
    nearest = whole ? -1 : nearest - 32;
  }
  publish(rs::Sum::of(before, own), 2);
  return before;
}
//# scan
// Turns each thread's addends into the sums before them. A warp's cells are `cells[step]` of lane 0 to 31 in turn.
template <class T, int N> __device__ void scan(T (&cells)[N], u64* tiles, u64 tile, T start, T zero, bool exact, T* total) {
  __shared__ T warps[32];
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const auto inclusive = [&](T sum) {
    for (u32 apart = 1; apart < 32; apart *= 2) {
      const T below = rs::from_lane(sum, lane - apart);
      if (lane >= apart) sum = rs::Sum::of(below, sum);
    }
    return sum;
  };
  T carried = zero;
#pragma unroll
  for (T& cell : cells) {
    const T sum = rs::Sum::of(carried, inclusive(cell)), below = rs::from_lane(sum, lane - 1);
    cell = lane ? below : carried;
    carried = rs::from_lane(below, 0);
  }
  if (lane == 0) warps[warp] = carried;
  __syncthreads();
  if (warp == 0) {
    const T sum = inclusive(lane < blockDim.x / 32 ? warps[lane] : zero), below = rs::from_lane(sum, lane - 1);
    const T own = rs::from_lane(sum, 31), before = rs::sum_before_tile(tiles, tile, own, start, zero, exact);
    warps[lane] = lane ? rs::Sum::of(before, below) : before;
    if (lane == 0 && tile == gridDim.x - 1) *total = rs::Sum::of(before, own);
  }
  __syncthreads();
#pragma unroll
  for (T& cell : cells) cell = rs::Sum::of(warps[warp], cell);
}
//# Assignment
// One strided array is assigned to another of the same shape, in units of 1, 2, 4 or 8 bytes.
// A source with strides of zero is a fill. Without `from`, the source is `value`.
// With a rank of zero, 16 bytes of `value` repeat over `shape[0]` bytes, in phase with the addresses.
struct Assignment {
  char* to;
  const char* from;
  u64 unit, count, rank;
  // From the innermost axis. Strides are in bytes.
  u64 shape[7];
  i64 to_strides[7], from_strides[7];
  u64 value[8];
};
//# assign
__device__ void assign(const rs::Assignment a) {
  const u64 step = (u64)gridDim.x * blockDim.x;
  if (a.rank == 0) {
    struct alignas(16) Pattern { u64 low, high; };
    const u64 start = (u64)a.to, end = start + a.shape[0];
    for (u64 at = (start & ~15ull) + 16 * ((u64)blockIdx.x * blockDim.x + threadIdx.x); at < end; at += 16 * step) {
      if (start <= at && at + 16 <= end) *(Pattern*)at = {a.value[0], a.value[1]};
      else for (int k = 0; k < 16; k++)
        if (start <= at + k && at + k < end) *(char*)(at + k) = (k < 8 ? a.value[0] : a.value[1]) >> k % 8 * 8;
    }
    return;
  }
  for (u64 at = (u64)blockIdx.x * blockDim.x + threadIdx.x; at < a.count; at += step) {
    i64 to = 0, from = 0;
    u64 rest = at;
#pragma unroll
    for (int axis = 0; axis < 7; axis++) {
      if (axis >= a.rank) break;
      const u64 outer = axis + 1 < a.rank ? rest / a.shape[axis] : 0;
      const i64 index = rest - outer * a.shape[axis];
      to += index * a.to_strides[axis];
      from += index * a.from_strides[axis];
      rest = outer;
    }
    // Constant subscripts keep the parameters out of local memory.
    u64 bits = 0;
#pragma unroll
    for (int k = 0; k < 8; k++) {
      if (k == from >> 3) bits = a.value[k] >> (from & 7) * 8;
    }
#define ASSIGN(T) *(T*)(a.to + to) = a.from ? *(const T*)(a.from + from) : (T)bits
    if (a.unit == 8) ASSIGN(u64);
    else if (a.unit == 4) ASSIGN(u32);
    else if (a.unit == 2) ASSIGN(u16);
    else ASSIGN(u8);
  }
}
