// Products of tiles in shared memory.

//# tile_product
// Adds the product of two tiles, each by step and iteration, to the sums of the thread at (x, y) of
// X by Y. Its points come in pairs of neighbours, and each row of a tile ends with 4 unused elements.
template <u32 X, u32 Y, usize POINTS, usize STEPS, usize WIDTH, usize HEIGHT>
__device__ inline void tile_product(rs::Array<f64, POINTS>& sums, const rs::Array<rs::Array<f64, WIDTH>, STEPS>& across,
                                    const rs::Array<rs::Array<f64, HEIGHT>, STEPS>& down, u32 x, u32 y) {
  constexpr u32 COLUMNS = (WIDTH - 4) / X, ROWS = (HEIGHT - 4) / Y;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  // One instruction takes 2 by 2 points of each thread of a warp through 4 steps. A thread brings the
  // operands of just one of those steps: for its own two rows, and for one of the warp's 8 columns.
#pragma unroll
  for (u32 first = 0; first < STEPS; first += 4) {
    const u32 step = first + x % 4;
#pragma unroll
    for (u32 row = 0; row < ROWS; row += 2) {
      const rs::Array<f64, 2> a = rs::load_pack<2>(down[step][row * Y + 2 * y]);
#pragma unroll
      for (u32 column = 0; column < COLUMNS; column += 2) {
        const u32 at = row * COLUMNS + column;
        asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+d"(sums[at]), "+d"(sums[at + 1]), "+d"(sums[at + COLUMNS]), "+d"(sums[at + COLUMNS + 1])
            : "d"(a[0]), "d"(a[1]), "d"(across[step][column * X + x / 4 * 8 + y % 8]));
      }
    }
  }
#else
#pragma unroll
  for (u32 step = 0; step < STEPS; ++step) {
#pragma unroll
    for (u32 at = 0; at < POINTS; ++at) {
      const u32 row = at / COLUMNS, column = at % COLUMNS;
      sums[at] += down[step][(row / 2 * Y + y) * 2 + row % 2] * across[step][(column / 2 * X + x) * 2 + column % 2];
    }
  }
#endif
}
