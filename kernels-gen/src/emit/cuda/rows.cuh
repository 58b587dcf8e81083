// Rows of uneven length: which row a cell is in, and the sums of long ones.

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
//# owner
// The first thread whose end is above `item`, or else the last. The ends rise from thread to thread.
template <usize Threads> __device__ u32 owner(const rs::Array<usize, Threads>& ends, usize item) {
  u32 thread = 0;
#pragma unroll
  for (u32 half = Threads / 2; half; half /= 2) thread += ends[thread + half - 1] <= item ? half : 0;
  return thread;
}
//# add_at_once
// A warp adds terms to a sum, if it gets the bits that adding them one by one would.
//
// While a sum stays between two powers of two, its last place is the same, so each addition rounds its
// term in the same way whatever came before. Only a tie depends on the sum. The rounded terms are
// multiples of that place, and add up exactly in any order.
template <class T> __device__ bool add_at_once(T& sum, const T* terms, u32 from, u32 to) {
  constexpr u32 digits = sizeof(T) == 4 ? 24 : 53;
  const T power = rs::from_bits(rs::to_bits(sum) << 1 >> digits << (digits - 1)), half = power / T(1ull << digits);
  T up = 0, down = 0;
  bool is_clear = true;
#pragma unroll 8
  for (u32 at = from + threadIdx.x % 32; at < to; at += 32) {
    const T rounded = (sum + terms[at]) - sum, error = terms[at] - rounded;
    is_clear &= error < half && error > -half;
    (rounded > 0 ? up : down) += rounded;
  }
  up = rs::pairs<rs::Sum, 32>(up), down = rs::pairs<rs::Sum, 32>(down);
  const T least = sum > 0 ? power : -2 * power, most = sum > 0 ? 2 * power : -power;
  if (!__all_sync(~0u, is_clear && sum + down > least && sum + up < most)) return false;
  return sum += up + down, true;
}
//# add_runs
// Each thread of a warp adds its own run of the terms to its sum. All help with runs of `Long` or more.
template <bool KeepsOrder, u32 Long, class T, usize N>
__device__ T add_runs(T sum, const rs::Array<T, N>& terms, u32 from, u32 to) {
  const u32 lane = threadIdx.x % 32;
  do {
    u32 alone = to - from < Long ? to : from;
    for (u32 longs = __ballot_sync(~0u, alone != to); longs; longs &= longs - 1) {
      const u32 owner = __ffs(longs) - 1, first = rs::from_lane(from, owner);
      u32 last = rs::from_lane(to, owner);
      T total = rs::from_lane(sum, owner);
      bool is_added = true;
      if constexpr (KeepsOrder) {
        // A shorter piece is likelier to pass.
        last = rs::min(last, first + (sizeof(T) == 4 ? 128 : 512));
        is_added = rs::add_at_once(total, terms.items, first, last);
      } else {
        T share = -T(0);
#pragma unroll 8
        for (u32 at = first + lane; at < last; at += 32) share = rs::Sum::of(share, terms[at]);
        total = rs::Sum::of(total, rs::pairs<rs::Sum, 32>(share));
      }
      if (lane == owner) alone = last;
      if (lane == owner && is_added) sum = total, from = last;
    }
#pragma unroll 16
    for (; from < alone; ++from) sum = rs::Sum::of(sum, terms[from]);
  } while (__any_sync(~0u, from < to));
  return sum;
}
