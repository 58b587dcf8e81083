// The kernels of a stable radix sort, from the least significant byte of the keys to the most.
//
// `count_digits` reads all keys once. Then each round of `sweep` moves all pairs once, in tiles that
// find their places by decoupled look-back. A byte in which all keys agree gets no round.

//# Sorting
// Round 0 reads `keys`, and round r writes `spare_keys[r % 2]`. If the second of those is not `keys`
// again, nobody wants the sorted keys. With `is_numbered`, the values start as 0, 1, 2 and so on.
struct Sorting {
  void* keys;
  void* spare_keys[2];
  void* values;
  void* spare_values;
  // It starts as zeros. Word 0 has the bits in which keys differ, and word r + 1 deals out the
  // tiles of round r. From word 32 on, each byte of the keys has `tiles + 1` rows of 256 counts.
  u64* state;
  u64 count, tiles, is_numbered, round;
};
//# RadixKey
// Maps a key's bits to an unsigned number of the same rank, as `total_cmp` does for floats.
template <class Unsigned, bool IsSigned, bool IsFloat> struct RadixKey {
  typedef Unsigned Bits;
  static constexpr Bits sign = Bits(IsSigned) << (8 * sizeof(Bits) - 1);
  static __device__ Bits encode(Bits key) { return key ^ (IsFloat && key & sign ? Bits(~0ull) : sign); }
  static __device__ Bits decode(Bits rank) { return rank ^ (IsFloat && !(rank & sign) ? Bits(~0ull) : sign); }
};
//# DigitCounts
// Row t + 1 has the counts of tile t, marked as its `own`, or later as the `whole` of all keys that go
// before the next tile's. Row 0 is whole from the start: it has the keys with lower digits.
template <class Count> struct DigitCounts {
  static constexpr Count whole = Count(2) << (8 * sizeof(Count) - 2), own = whole / 2;
  static __device__ Count* of(const rs::Sorting& s, u32 byte) { return (Count*)(s.state + 32) + byte * (s.tiles + 1) * 256; }
};
//# sum_of_lower_digits
// The sum of `count` over the threads below this one, for the first 256. The whole block calls it.
__device__ u32 sum_of_lower_digits(u32 count) {
  __shared__ u32 warps[8];
  const u32 warp = threadIdx.x / 32;
  u32 sum = rs::warp_scan(count);
  if (warp < 8 && threadIdx.x % 32 == 31) warps[warp] = sum;
  __syncthreads();
#pragma unroll
  for (u32 below = 0; below < 7; ++below) sum += below < warp ? warps[below] : 0;
  return sum - count;
}
//# count_digits
// Fills in row 0 of each byte, and the bits in which keys differ. A block takes fewer than 2^32 keys.
template <class Key, class Count, u32 Threads, u32 Items> __device__ void count_digits(const rs::Sorting s) {
  typedef typename Key::Bits Bits;
  __shared__ u32 counts[sizeof(Bits)][256];
  const u32 thread = threadIdx.x;
  for (u32 at = thread; at < 256 * sizeof(Bits); at += Threads) counts[at / 256][at % 256] = 0;
  __syncthreads();
  const Bits* const keys = (const Bits*)s.keys;
  const Bits first = Key::encode(keys[0]);
  u64 differing = 0;
  const auto count = [&](Bits key) {
    key = Key::encode(key);
    differing |= Bits(key ^ first);
#pragma unroll
    for (u32 byte = 0; byte < sizeof(Bits); ++byte) atomicAdd(&counts[byte][u8(key >> 8 * byte)], 1u);
  };
  for (u64 start = u64(blockIdx.x) * Threads * Items; start < s.count; start += u64(gridDim.x) * Threads * Items) {
    if (start + Threads * Items > s.count) {
      for (u64 at = start + thread; at < s.count; at += Threads) count(keys[at]);
      break;
    }
    Bits loaded[Items];
#pragma unroll
    for (u32 step = 0; step < Items; ++step) loaded[step] = keys[start + thread + Threads * step];
#pragma unroll
    for (const Bits key : loaded) count(key);
  }
  differing = rs::block_total<rs::Or>(differing);
  if (thread == 0) atomicOr(s.state, differing);
  for (u32 byte = 0; byte < sizeof(Bits); ++byte) {
    const Count lower = rs::sum_of_lower_digits(thread < 256 ? counts[byte][thread] : 0);
    const Count mark = blockIdx.x ? 0 : rs::DigitCounts<Count>::whole;
    if (thread < 256) atomicAdd(rs::DigitCounts<Count>::of(s, byte) + thread, lower + mark);
    __syncthreads();
  }
}
//# lanes_with_digit
// The lanes of the warp that have the same digit. `__match_any_sync` takes a step for each that differs.
__device__ u32 lanes_with_digit(u32 digit) {
  u32 lanes = ~0u;
#pragma unroll
  for (u32 bit = 1; bit < 256; bit *= 2) {
    u32 alike;
#ifdef __CUDA_ARCH__
    // From the C++ below, the compiler makes twice as many instructions.
    asm volatile(
        "{ .reg .pred is_set; setp.ne.u32 is_set, %1, 0; vote.sync.ballot.b32 %0, is_set, -1; @!is_set not.b32 %0, %0; }"
        : "=r"(alike) : "r"(digit & bit));
#else
    alike = __ballot_sync(~0u, digit & bit) ^ (digit & bit ? 0 : ~0u);
#endif
    lanes &= alike;
  }
  return lanes;
}
//# keys_before
// Adds up a digit's counts from `row` back to a whole one. It loads several rows at once, as a
// tile starts much sooner after the last than a load returns.
template <class Count> __device__ Count keys_before(const volatile Count* column, u32 row) {
  constexpr u32 rows = 4;
  typedef rs::DigitCounts<Count> Marks;
  for (Count sum = 0;;) {
    Count seen[rows];
#pragma unroll
    for (u32 back = 0; back < rows; ++back) seen[back] = column[u64(row > back ? row - back : 0) * 256];
#pragma unroll
    for (const Count count : seen) {
      if (count == 0) break;
      sum += count % Marks::own;
      if (count >= Marks::whole) return sum;
      --row;
    }
  }
}
//# SortedTile
// A block's shared memory. `RadixSort::shared_bytes` in the compiler has its size.
template <class Key, class Value, bool HasValues, class Count, u32 Threads, u32 Items> struct SortedTile {
  typedef typename Key::Bits Bits;
  static constexpr u32 size = Threads * Items;
  // For each digit, how far its pairs move from here to the array.
  Count shifts[256];
  // For each warp and digit, first how many keys it has, and then the place here of its next one.
  u32 places[Threads / 32][256];
  Bits keys[size];
  Value values[HasValues ? size : 1];

  // The tile's own part of what a round reads, and all of what it writes. Values that are not read
  // are numbered, and keys that are not written are not wanted.
  struct Arrays {
    const Bits* from_keys;
    const Value* from_values;
    Bits* to_keys;
    Value* to_values;
  };

  // Moves the `length` pairs of a tile to their places in the order of one byte.
  template <bool IsFull> __device__ void sweep(const Arrays arrays, volatile Count* counts, u32 tile, u32 length, u32 byte) {
    typedef rs::DigitCounts<Count> Marks;
    // The shuffle shows the compiler that a warp stays together wherever `warp` decides.
    const u32 thread = threadIdx.x, lane = thread % 32, warp = __shfl_sync(~0u, thread / 32, 0), first = warp * 32 * Items + lane;
    const auto digit_of = [&](Bits key) {
#ifdef __CUDA_ARCH__
      if constexpr (sizeof(Bits) <= 4) return __byte_perm(key, 0, 0x4440 | byte);
#endif
      return u32(key >> 8 * byte) & 255;
    };
    // A warp takes its keys in steps of 32. The last step of all is filled up with keys that rank last.
    const auto has_step = [&](u32 step) { return IsFull || 32 * (warp * Items + step) < length; };
    Bits own_keys[Items];
    Value own_values[Items];
#pragma unroll
    for (u32 step = 0, at = first; step < Items; ++step, at += 32)
      own_keys[step] = IsFull || at < length ? Key::encode(arrays.from_keys[at]) : Bits(~0ull);
    if (HasValues && arrays.from_values) {
#pragma unroll
      for (u32 step = 0, at = first; step < Items; ++step, at += 32) own_values[step] = IsFull || at < length ? arrays.from_values[at] : 0;
    } else {
#pragma unroll
      for (u32 step = 0; step < Items; ++step) own_values[step] = Value(u64(tile) * size + first + 32 * step);
    }
#pragma unroll
    for (u32 step = 0; step < Items; ++step)
      if (has_step(step)) atomicAdd(&places[warp][digit_of(own_keys[step])], 1u);
    __syncthreads();

    // Each of the first 256 threads looks after one digit. Later tiles get its count before the long part.
    u32 count = 0;
    if (thread < 256) {
#pragma unroll
      for (const auto& row : places) count += row[thread];
      counts[u64(tile + 1) * 256 + thread] = Marks::own | count;
    }
    const u32 start = rs::sum_of_lower_digits(count);
    if (thread < 256) {
      u32 place = start;
#pragma unroll
      for (auto& row : places) {
        const u32 own = row[thread];
        row[thread] = place, place += own;
      }
    }
    __syncthreads();

    // After this the compiler finds the digits again. Keeping them would take a third more registers.
    byte += rs::zero;
#pragma unroll
    for (u32 step = 0; step < Items; ++step) {
      if (!has_step(step)) break;
      const u32 digit = digit_of(own_keys[step]), peers = rs::lanes_with_digit(digit);
      const u32 place = places[warp][digit] + __popc(peers & ((1u << lane) - 1));
      __syncwarp();
      // The last of the peers moves the digit's place on.
      if (peers <= (2u << lane) - 1) places[warp][digit] = place + 1;
      __syncwarp();
      keys[place] = own_keys[step];
      if constexpr (HasValues) values[place] = own_values[step];
    }
    if (thread < 256) {
      const Count before = rs::keys_before(counts + thread, tile);
      counts[u64(tile + 1) * 256 + thread] = Marks::whole | (before + count);
      shifts[thread] = before - start;
    }
    __syncthreads();

#pragma unroll
    for (u32 step = 0, at = thread; step < Items; ++step, at += Threads) {
      if (!IsFull && at >= length) break;
      const Bits key = keys[at];
      const Count to = shifts[digit_of(key)] + at;
      if (arrays.to_keys) arrays.to_keys[to] = Key::decode(key);
      if constexpr (HasValues) arrays.to_values[to] = values[at];
    }
  }

  template <class T> static __device__ void copy(T* __restrict__ to, const T* __restrict__ from, u32 length) {
#pragma unroll 8
    for (u32 at = threadIdx.x; at < length; at += Threads) to[at] = from[at];
  }

  // One round. If the rounds are odd in number, the launch after the last copies the pairs back.
  __device__ void run(const rs::Sorting& s) {
    const u64 differing = s.state[0];
#pragma unroll
    for (u32 step = 0; step < 8; ++step) places[threadIdx.x / 32][32 * step + threadIdx.x % 32] = 0;
    const u32 round = s.round, tile = __shfl_sync(~0u, u32(rs::next_tile(s.state + 1 + round)), 0);
    u32 rounds = 0, byte = 0;
#pragma unroll
    for (u32 at = 0; at < sizeof(Bits); ++at) {
      if (u8(differing >> 8 * at) && rounds++ == round) byte = at;
    }
    rounds += rounds == 0;
    const bool wants_keys = s.spare_keys[1] == s.keys, is_odd = round % 2;
    // Numbered values start on the side from which they end in `values`.
    const bool is_in_spare = is_odd != (s.is_numbered && rounds % 2);
    const u64 start = u64(tile) * size;
    const u32 length = s.count - start < size ? s.count - start : size;
    Arrays arrays = {
        (Bits*)(round == 0 ? s.keys : is_odd ? s.spare_keys[0] : s.spare_keys[1]) + start,
        (Value*)(is_in_spare ? s.spare_values : s.values) + start,
        (Bits*)(is_odd ? s.spare_keys[1] : s.spare_keys[0]),
        (Value*)(is_in_spare ? s.values : s.spare_values),
    };
    if (round < rounds) {
      if (round == 0 && s.is_numbered) arrays.from_values = nullptr;
      if (round + 1 == rounds && !wants_keys) arrays.to_keys = nullptr;
      Count* const counts = rs::DigitCounts<Count>::of(s, byte);
      if (length == size) sweep<true>(arrays, counts, tile, length, byte);
      else sweep<false>(arrays, counts, tile, length, byte);
    } else if (round == rounds && is_odd) {
      if (wants_keys) copy(arrays.to_keys + start, arrays.from_keys, length);
      if (HasValues && is_in_spare) copy(arrays.to_values + start, arrays.from_values, length);
    }
  }
};
//# Permutation
// `to[k] = from[order[k]]`, for elements of `units` units each. `count` is in units.
struct Permutation {
  void* to;
  const void* from;
  const void* order;
  u64 count, units;
};
//# permute
template <class Unit, class Index> __device__ void permute(const rs::Permutation g) {
  for (u64 at = u64(blockIdx.x) * blockDim.x + threadIdx.x; at < g.count; at += u64(gridDim.x) * blockDim.x)
    ((Unit*)g.to)[at] = ((const Unit*)g.from)[((const Index*)g.order)[at / g.units] * g.units + at % g.units];
}
