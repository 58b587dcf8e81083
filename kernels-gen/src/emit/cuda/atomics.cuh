// The atomic updates that the hardware lacks, and additions that a warp makes together.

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
//# add_among
#ifdef __CUDA_ARCH__
// The threads that seem to have the address of the one before, if they are enough to add up first.
__device__ u32 repeats_of(u64 address, u32 active) {
  const u32 repeats = __ballot_sync(active, __shfl_up_sync(active, u32(address), 1) == u32(address)) & active & active << 1;
  return __popc(repeats) < 4 || blockDim.x % 32 ? 0 : repeats;
}
// Adds up within the warp for `add_together`, and says whether this thread is left with a sum.
template <class T> __device__ bool add_among(u64 address, T& x) {
  const u32 active = __activemask(), lane = threadIdx.x % 32, own = 1u << lane, repeats = repeats_of(address, active);
  if (!repeats) return true;
  if (active == ~0u) {
    // Where most threads share one element, the others are left out of its sum.
    const u32 first = __ffs(repeats & repeats >> 1) - 1;
    const bool is_common = address == rs::from_lane(address, first);
    if (__popc(__ballot_sync(~0u, is_common)) >= 16) {
      const T sum = rs::pairs<rs::Sum, 32>(is_common ? x : -T(0));
      x = is_common ? sum : x;
      return !is_common || lane == first % 32;
    }
    // Long runs of neighbours are each added up for their first thread.
    if (__popc(repeats) >= 18) {
      const u32 high = u32(address >> 32), starts = ~repeats | __ballot_sync(~0u, __shfl_up_sync(~0u, high, 1) != high);
      const u32 left = __ffs(starts >> 1 >> lane | 1u << (31 - lane));
#pragma unroll
      for (u32 apart = 1; apart < 32; apart *= 2) {
        const T next = rs::from_lane(x, lane + apart);
        if (apart < left) x = rs::Sum::of(x, next);
      }
      return starts & own;
    }
  }
  const u32 peers = __match_any_sync(active, address);
  u32 rank = __popc(peers & (own - 1)), above = peers & ~(own | (own - 1));
  const bool is_first = rank == 0;
  // In each round, every second of the peers that are left takes the sum of the next.
  for (; __any_sync(active, above); rank /= 2) {
    const T next = rs::from_lane(x, __ffs(above) - 1, active);
    if (above) x = rs::Sum::of(x, next);
    above &= __ballot_sync(active, rank % 2 == 0);
  }
  return is_first;
}
#endif
//# add_alone
template <class T> __device__ void add_alone(T& element, T x) {
  if constexpr (T(0.5) == 0 && sizeof(T) == 4) atomicAdd((u32*)&element, u32(x));
  else if constexpr (T(0.5) == 0) atomicAdd((u64*)&element, u64(x));
  else if constexpr (sizeof(T) == 4) rs::add_atomically(&element, x);
  else atomicAdd(&element, x);
}
//# add_together
// An atomic addition. If neighbouring threads add to one element, they add up first.
template <class T> __device__ void add_together(T& element, T x) {
#ifdef __CUDA_ARCH__
  if (!rs::add_among(u64(&element), x)) return;
#endif
  rs::add_alone(element, x);
}
// The same for numbers that follow each other. An instruction costs by the sectors that it reaches,
// so neighbouring threads take the numbers of one thread.
template <class T, usize N> __device__ void add_together(T& first, rs::Array<T, N> xs) {
#ifdef __CUDA_ARCH__
  if (__activemask() == ~0u && blockDim.x % 32 == 0 && !repeats_of(u64(&first), ~0u)) {
#pragma unroll
    for (u32 step = 0; step < N; ++step) {
      const u32 at = 32 * step + threadIdx.x % 32, from = at / u32(N), number = at % u32(N);
      T x = 0;
#pragma unroll
      for (u32 each = 0; each < N; ++each) {
        const T theirs = rs::from_lane(xs[each], from);
        x = each == number ? theirs : x;
      }
      const i64 apart = rs::from_lane(u64(&first), from) - u64(&first);
      rs::add_alone(((T*)((char*)&first + apart))[number], x);
    }
    return;
  }
#endif
#pragma unroll
  for (u32 number = 0; number < N; ++number) rs::add_together((&first)[number], xs[number]);
}
