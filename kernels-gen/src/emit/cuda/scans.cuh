// Prefix sums over a warp, a block and a grid, and the compaction that they serve.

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
//# block_scan
// The sum over the block's threads up to this one.
template <class T> __device__ T block_scan(T own) {
  __shared__ T warps[32];
  T sum = rs::warp_scan(own);
  if (threadIdx.x % 32 == 31) warps[threadIdx.x / 32] = sum;
  __syncthreads();
  for (u32 warp = 0; warp < threadIdx.x / 32; ++warp) sum += warps[warp];
  __syncthreads();
  return sum;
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
  const u32 lane = threadIdx.x % 32;
  const u64 tile = rs::next_tile(c.tiles), first = (tile * blockDim.x + threadIdx.x - lane) * Cells + lane;
  u32 marked[Cells];
#pragma unroll
  for (u32 step = 0; step < Cells; ++step) marked[step] = first + 32 * step < c.slots ? c.marks[first + 32 * step] : 0;
  rs::Array<u64, 1> ranks{{0}};
#pragma unroll
  for (u32& marks : marked) ranks[0] += marks, marks = __ballot_sync(~0u, marks);
  rs::scan<u64>(ranks, c.tiles, tile, 0, 0, true, &total);
  u64 rank = rs::from_lane(ranks[0], 0);
#pragma unroll
  for (u32 step = 0; step < Cells; ++step) {
    const u8* const from = c.from + (first + 32 * step) * c.size;
    u8* const to = c.to + (rank + __popc(marked[step] & ((1u << lane) - 1))) * c.size;
    rank += __popc(marked[step]);
    if (!(marked[step] >> lane & 1)) continue;
#pragma unroll 1
    for (u64 at = 0; at < c.size; at += c.size % 4 ? 1 : 4) {
      if (c.size % 4) to[at] = from[at];
      else *(u32*)(to + at) = *(const u32*)(from + at);
    }
  }
}
