// The kernel that fills and copies arrays.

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
