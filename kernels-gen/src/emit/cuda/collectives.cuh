// What threads do together: failed checks, barriers, reductions and stores.

//# Fault
// Mirrors `Fault` in the runtime.
struct Fault {
  u64 ticket, thread;
  u32 lock, check;
  u64 values[4];
  u32* flag;
};
//# record_fault
// Records a failed check, unless an earlier launch or a lower thread has recorded one.
__device__ inline void record_fault(u64* words, u64 ticket, u32 check, u64 thread, u64 a, u64 b, u64 c, u64 d) {
  rs::Fault* const record = (rs::Fault*)words;
  volatile rs::Fault* fault = record;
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
//# fail
__device__ __noinline__ void fail(u64* words, u64 ticket, u32 check, u64 a = 0, u64 b = 0, u64 c = 0, u64 d = 0) {
  const u64 block = blockIdx.x + gridDim.x * (blockIdx.y + u64(gridDim.y) * blockIdx.z);
  rs::record_fault(words, ticket, check, block << 10 | (threadIdx.x + blockDim.x * threadIdx.y), a, b, c, d);
}
//# fail_in_order
// The iteration's number stands for its thread's, so that the host can tell whether an earlier one has left the loop.
__device__ __noinline__ void fail_in_order(u64* words, u64 ticket, u32 check, u64 order, u64 a = 0, u64 b = 0, u64 c = 0, u64 d = 0) {
  rs::record_fault(words, ticket, check, order, a, b, c, d);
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
//# Compared
// A minimum or maximum that decides as the loop's own comparison does. `a` comes before `b`.
template <bool IsMax, bool TakesTies, bool ReplacesNan> struct Compared {
  template <class T> static __device__ T of(T a, T b) {
    return (IsMax ? b > a : b < a) || (TakesTies && b == a) || (ReplacesNan && a != a) ? b : a;
  }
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
  for (u32 apart = 1; apart < Lanes; apart *= 2) {
    auto other = rs::Words<T>::of(value);
    for (u32& word : other.words) word = __shfl_xor_sync(rs::group<Lanes>(), word, apart);
    value = Op::of(value, other.value());
  }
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
// Whether it holds for any thread of the group, for which it is a barrier too.
template <u32 Lanes> __device__ bool any(bool holds) {
  if constexpr (Lanes <= 32) return rs::barrier<Lanes>(), __any_sync(rs::group<Lanes>(), holds);
#ifdef __CUDA_ARCH__
  else return __syncthreads_or(holds);
#else
  __shared__ bool found;
  __syncthreads(), found = false, __syncthreads();
  if (holds) found = true;
  return __syncthreads(), found;
#endif
}
//# ballot
__device__ u32 ballot(bool holds) { return __ballot_sync(~0u, holds); }
//# elect
// The value of a thread of the group that `wins`. There is one, and all that win have the same value.
template <u32 Lanes, class T> __device__ T elect(T value, bool wins) {
  if constexpr (Lanes <= 32) {
    const u32 own = rs::group<Lanes>();
    return rs::from_lane(value, __ffs(__ballot_sync(own, wins) & own) - 1, own);
  } else {
    __shared__ T winner;
    if (wins) winner = value;
    __syncthreads();
    value = winner;
    __syncthreads();
    return value;
  }
}
//# has_sides
// Whether it matters which operand is the first.
template <class Op> constexpr bool has_sides = false;
template <bool... Rules> constexpr bool has_sides<rs::Compared<Rules...>> = true;
//# chunk_total
// Adds a warp's values to the tree over its chunks, and gives the whole branch that ends with them.
// In `stack`, lane `h` keeps the branch of height `h` that waits for its right neighbour.
template <class Op, class T> __device__ T chunk_total(T& stack, T value, u32 chunk) {
  value = rs::pairs<Op, 32>(value);
  // Only the first lane has had each pair in its order.
  if constexpr (rs::has_sides<Op>) value = rs::from_lane(value, 0);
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
//# await_last_kernel
// In a graph, this kernel may be set up while the one before still runs. It lets the next do the
// same, and waits. The compiler must take the arrays to change meanwhile, so it is shown their addresses.
template <class... T> __device__ void await_last_kernel(T*... arrays) {
#if __CUDA_ARCH__ >= 900
  const auto show = [](const void* array) { asm volatile("" ::"l"(array) : "memory"); };
  (show(arrays), ...);
  asm volatile("griddepcontrol.launch_dependents;\n\tgriddepcontrol.wait;" ::: "memory");
#endif
}
//# signal
__device__ void signal(u32& flag) {
  __threadfence_system();
  *(volatile u32*)&flag = 1;
}
//# word_of
template <bool IsWide> __device__ auto word_of() {
  if constexpr (IsWide) return u64();
  else return u32();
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
