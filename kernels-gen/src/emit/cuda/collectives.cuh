// What threads do together: failed checks, reductions, atomics and scans.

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
__device__ __noinline__ void fail(u64* words, u64 ticket, u32 check, u64 a = 0, u64 b = 0, u64 c = 0, u64 d = 0) {
  rs::Fault* const record = (rs::Fault*)words;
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
  // Times one, an infinite part would spoil the other, and an absent factor must change nothing.
  template <class T> static __device__ rs::Complex<T> of(rs::Complex<T> a, rs::Complex<T> b) {
    return b.re == 1 && b.im == 0 ? a : a.re == 1 && a.im == 0 ? b : a * b;
  }
  static __device__ f32 of(f32 a, f32 b) { return a * b; }
  static __device__ f64 of(f64 a, f64 b) { return a * b; }
};
//# Min
struct Min {
  template <class T> static __device__ T of(T a, T b) { return b < a || a != a ? b : a; }
  static __device__ i32 of(i32 a, i32 b) { return rs::unfused(b < a ? b : a); }
  static __device__ u32 of(u32 a, u32 b) { return rs::unfused(b < a ? b : a); }
};
//# Max
struct Max {
  template <class T> static __device__ T of(T a, T b) { return b > a || a != a ? b : a; }
  static __device__ i32 of(i32 a, i32 b) { return rs::unfused(b > a ? b : a); }
  static __device__ u32 of(u32 a, u32 b) { return rs::unfused(b > a ? b : a); }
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
template <class T> __device__ T from_lane(T value, u32 lane, u32 mask = ~0u) {
  auto parts = rs::Words<T>::of(value);
  for (int at = 0; at < parts.count; ++at) parts.words[at] = __shfl_sync(mask, parts.words[at], lane);
  return parts.value();
}
//# group
// The threads of the warp that are in this one's group.
template <u32 Lanes> __device__ u32 group() {
  if constexpr (Lanes >= 32) return ~0u;
  else return ((1u << Lanes) - 1) << (threadIdx.x % 32 & -Lanes);
}
//# barrier
template <u32 Lanes> __device__ void barrier() {
  if constexpr (Lanes > 32) __syncthreads();
  else __syncwarp(rs::group<Lanes>());
}
//# broadcast
template <u32 Lanes, class T> __device__ T broadcast(T value) {
  if constexpr (Lanes <= 32) {
    return rs::from_lane(value, threadIdx.x & -Lanes, rs::group<Lanes>());
  } else {
    __shared__ T first;
    if (threadIdx.x == 0) first = value;
    __syncthreads();
    value = first;
    __syncthreads();
    return value;
  }
}
//# pairs
// Combines the values of up to a warp's threads in pairs of neighbours, those again, and so on.
template <class Op, u32 Lanes, class T> __device__ T pairs(T value) {
#pragma unroll
  for (u32 apart = 1; apart < Lanes; apart *= 2) value = Op::of(value, rs::from_lane(value, threadIdx.x ^ apart, rs::group<Lanes>()));
  return value;
}
//# block_total
// The same over a block, for its first thread.
template <class Op, class T> __device__ T block_total(T value) {
  __shared__ T warps[32];
  const u32 lane = threadIdx.x % 32, count = blockDim.x / 32;
  value = rs::pairs<Op, 32>(value);
  if (lane == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x < 32) {
    value = warps[lane < count ? lane : 0];
    for (u32 apart = 1; apart < count; apart *= 2) {
      const T right = rs::from_lane(value, lane + apart);
      if (lane + apart < count) value = Op::of(value, right);
    }
  }
  __syncthreads();
  return value;
}
//# group_total
// The same over a group, with the same bits for each of its threads.
template <class Op, u32 Lanes, class T> __device__ T group_total(T value) {
  if constexpr (Lanes > 32) return rs::broadcast<Lanes>(rs::block_total<Op>(value));
  else return rs::broadcast<Lanes>(rs::pairs<Op, Lanes>(value));
}
//# any
template <u32 Lanes> __device__ bool any(bool holds) {
  if constexpr (Lanes > 32) return rs::group_total<rs::Or, Lanes>(u32(holds));
  else return __any_sync(rs::group<Lanes>(), holds);
}
//# chunk_total
// Adds a warp's values to the tree over its chunks, and gives the whole branch that ends with them.
// In `stack`, lane `h` keeps the branch of height `h` that waits for its right neighbour.
template <class Op, class T> __device__ T chunk_total(T& stack, T value, u32 chunk) {
  value = rs::pairs<Op, 32>(value);
  u32 height = 0;
  for (; chunk >> height & 1; ++height) value = Op::of(rs::from_lane(stack, height), value);
  if (threadIdx.x % 32 == height) stack = value;
  return value;
}
//# run_total
// The tree of pairs over `count` values in memory, which lie `Stride` bytes apart.
template <class Op, u32 Stride, class T> __device__ T run_total(const T& first, u32 count, T identity) {
  T stack[24], total = identity;
  u32 eights = 0;
  for (; 8 * eights < count; ++eights) {
    T values[8];
#pragma unroll
    for (u32 at = 0; at < 8; ++at) {
      const u32 index = 8 * eights + at;
      values[at] = index < count ? *(const T*)((const char*)&first + u64(index) * Stride) : identity;
    }
    T value = Op::of(Op::of(Op::of(values[0], values[1]), Op::of(values[2], values[3])),
                     Op::of(Op::of(values[4], values[5]), Op::of(values[6], values[7])));
    if (count <= 8) return value;
    u32 height = 0;
    for (; eights >> height & 1; ++height) value = Op::of(stack[height], value);
    stack[height] = value;
  }
  for (u32 height = 0; eights >> height; ++height)
    if (eights >> height & 1) total = Op::of(stack[height], total);
  return total;
}
//# power_each
template <class T> __device__ T power_each(T items, T workers) {
  T each = 1;
  while (each < items / workers + (items % workers != 0)) each *= 2;
  return each;
}
//# warp_scan
template <class T> __device__ T warp_scan(T sum) {
  const u32 lane = threadIdx.x % 32;
#pragma unroll
  for (u32 apart = 1; apart < 32; apart *= 2) {
    const T below = rs::from_lane(sum, lane - apart);
    if (lane >= apart) sum = rs::Sum::of(below, sum);
  }
  return sum;
}
//# owner
// The first lane whose `end` is above `item`, or else the last. The ends rise from lane to lane.
__device__ u32 owner(u32 end, u32 item) {
  u32 lane = 0;
#pragma unroll
  for (u32 half = 16; half; half /= 2) lane += rs::from_lane(end, lane + half - 1) <= item ? half : 0;
  return lane;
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
//# word_of
template <bool IsWide> __device__ auto word_of() {
  if constexpr (IsWide) return u64();
  else return u32();
}
//# store_if
// Stores `x` if the old value is less than, equal to or greater than `bound`, as asked. It gives the old value.
template <bool Less, bool Equal, bool Greater, class T> __device__ T store_if(T* at, T bound, T x) {
  using Word = decltype(rs::word_of<sizeof(T) == 8>());
  Word* const word = (Word*)(u64(at) - u64(at) % sizeof(Word));
  const u32 slot = u64(at) % sizeof(Word) / sizeof(T);
  union { Word bits; T values[sizeof(Word) / sizeof(T)]; } old{*(volatile Word*)word}, next;
  for (Word seen;; old.bits = seen) {
    const T own = old.values[slot];
    if (!((Less && own < bound) || (Equal && own == bound) || (Greater && own > bound))) return own;
    next.bits = old.bits;
    next.values[slot] = x;
    if ((seen = atomicCAS(word, old.bits, next.bits)) == old.bits) return own;
  }
}
//# add_atomically
// The hardware's addition flushes subnormal numbers. Only an addend this small can leave or show one.
__device__ f32 add_atomically(f32* at, f32 x) { return fabs(x) < 0x1p-100f ? rs::update<rs::Sum>(at, x) : atomicAdd(at, x); }
//# add_together
// An atomic addition. If neighbouring threads add to one element, all that share an element add up first.
template <class T> __device__ void add_together(T& element, T x) {
#if __CUDA_ARCH__ >= 700
  const u32 active = __activemask(), lane = threadIdx.x % 32, own = 1u << lane, key = u32(u64(&element));
  const bool is_repeated = __shfl_up_sync(active, key, 1) == key && (active << 1 & own);
  if (__popc(__ballot_sync(active, is_repeated)) >= 4 && blockDim.x % 32 == 0) {
    const u32 peers = __match_any_sync(active, u64(&element));
    u32 rank = __popc(peers & (own - 1)), above = peers & ~(own | (own - 1));
    const bool is_first = rank == 0;
    // In each round, every second of the peers that are left takes the sum of the next.
    for (; __any_sync(active, above); rank /= 2) {
      const T next = rs::from_lane(x, __ffs(above) - 1, active);
      if (above) x = rs::Sum::of(x, next);
      above &= __ballot_sync(active, rank % 2 == 0);
    }
    if (!is_first) return;
  }
#endif
  if constexpr (T(0.5) == 0 && sizeof(T) == 4) atomicAdd((u32*)&element, u32(x));
  else if constexpr (T(0.5) == 0) atomicAdd((u64*)&element, u64(x));
  else if constexpr (sizeof(T) == 4) rs::add_atomically(&element, x);
  else atomicAdd(&element, x);
}
//# store_together
// A store of a struct. If a whole warp's structs follow each other, they go through shared memory,
// so that each instruction fills whole sectors.
template <u32 Threads, class T> __device__ void store_together(T& element, const T& value) {
#ifdef __CUDA_ARCH__
  typedef decltype(rs::word_of<(alignof(T) >= 8)>()) Word;
  constexpr u32 words = sizeof(T) / sizeof(Word), stride = words | 1;
  __shared__ Word room[(Threads + 31) / 32][32 * stride];
  const u32 thread = threadIdx.x + blockDim.x * threadIdx.y, lane = thread % 32;
  Word* const first = (Word*)(&element - lane);
  if (__activemask() == ~0u && __all_sync(~0u, rs::from_lane(u64(first), 0) == u64(first))) {
    Word own[words];
    memcpy(own, &value, sizeof(T));
#pragma unroll
    for (u32 word = 0; word < words; ++word) room[thread / 32][lane * stride + word] = own[word];
    __syncwarp();
#pragma unroll
    for (u32 step = 0; step < words; ++step) {
      const u32 at = 32 * step + lane;
      first[at] = room[thread / 32][at + at / words * (stride - words)];
    }
    return __syncwarp();
  }
#endif
  element = value;
}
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
      before = rs::Sum::of(before, rs::pairs<rs::Sum, 32>(lane <= farthest ? seen.value() : zero));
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
template <class T, usize N> __device__ void scan(rs::Array<T, N>& cells, u64* tiles, u64 tile, T start, T zero, bool exact, T* total) {
  __shared__ T warps[32];
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  T carried = zero;
#pragma unroll
  for (T& cell : cells.items) {
    const T sum = rs::Sum::of(carried, rs::warp_scan(cell)), below = rs::from_lane(sum, lane - 1);
    cell = lane ? below : carried;
    carried = rs::from_lane(below, 0);
  }
  if (lane == 0) warps[warp] = carried;
  __syncthreads();
  if (warp == 0) {
    const T sum = rs::warp_scan(lane < blockDim.x / 32 ? warps[lane] : zero), below = rs::from_lane(sum, lane - 1);
    const T own = rs::from_lane(sum, 31), before = rs::sum_before_tile(tiles, tile, own, start, zero, exact);
    warps[lane] = lane ? rs::Sum::of(before, below) : before;
    if (lane == 0 && tile == gridDim.x - 1) *total = rs::Sum::of(before, own);
  }
  __syncthreads();
#pragma unroll
  for (T& cell : cells.items) cell = rs::Sum::of(warps[warp], cell);
}
//# Compaction
// The values in the marked slots are copied to follow each other. `tiles` is zeroed, as for a scan.
struct Compaction {
  const u8* marks;
  const u8* from;
  u8* to;
  u64* tiles;
  u64 slots, size;
};
//# compact
template <usize Cells> __device__ void compact(const rs::Compaction c) {
  __shared__ u64 total;
  const u64 tile = rs::next_tile(c.tiles), first = (tile * blockDim.x + threadIdx.x / 32 * 32) * Cells + threadIdx.x % 32;
  rs::Array<u64, Cells> ranks;
  u32 marked = 0;
#pragma unroll
  for (u32 step = 0; step < Cells; ++step) {
    ranks[step] = first + 32 * step < c.slots && c.marks[first + 32 * step];
    marked |= u32(ranks[step]) << step;
  }
  rs::scan<u64>(ranks, c.tiles, tile, 0, 0, true, &total);
#pragma unroll
  for (u32 step = 0; step < Cells; ++step) {
    if (!(marked >> step & 1)) continue;
    const u8* const from = c.from + (first + 32 * step) * c.size;
    u8* const to = c.to + ranks[step] * c.size;
#pragma unroll 1
    for (u64 at = 0; at < c.size; at += c.size % 4 ? 1 : 4) {
      if (c.size % 4) to[at] = from[at];
      else *(u32*)(to + at) = *(const u32*)(from + at);
    }
  }
}
