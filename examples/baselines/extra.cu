// Hand-written CUDA baselines for the loops of yardsticks/extra.rs.
// Usage: extra EVENT_FILE LOOP..., where a LOOP is x_irredux, decoder, csr, scan, sort, stream or halo.
// Prints one tab-separated row per variant: peer, loop, variant, milliseconds, check value.
#include <algorithm>
#include <chrono>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <fstream>
#include <iterator>
#include <numeric>
#include <string>
#include <vector>

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;

// Sums of integers are printed modulo this prime, so that seven digits show them exactly.
constexpr u64 Modulus = 9999991;

void require(bool holds, const char* message) {
  if (holds) return;
  fprintf(stderr, "extra: %s\n", message);
  exit(1);
}

void ck(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

// Wall time of `work` up to the device's completion.
template <class F> double median_ms(F work, int warm_ups = 2, int runs = 9) {
  std::vector<double> ms;
  for (int run = 0; run < warm_ups + runs; ++run) {
    auto start = std::chrono::steady_clock::now();
    work();
    ck(cudaDeviceSynchronize());
    ck(cudaGetLastError());
    std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    if (run >= warm_ups) ms.push_back(took.count());
  }
  std::sort(ms.begin(), ms.end());
  return ms[runs / 2];
}

void row(const char* loop, const char* variant, double ms, double check) {
  printf("cuda\t%s\t%s\t%.4f\t%.6e\n", loop, variant, ms, check);
}

u32 blocks(u64 n, u32 per_block) { return (n + per_block - 1) / per_block; }

template <class T> struct DeviceArray {
  T* data;
  size_t length;
  explicit DeviceArray(size_t length) : length(length) { ck(cudaMalloc(&data, length * sizeof(T))); }
  explicit DeviceArray(const std::vector<T>& host) : DeviceArray(host.size()) { upload(host); }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data); }
  void upload(const std::vector<T>& host) {
    ck(cudaMemcpy(data, host.data(), length * sizeof(T), cudaMemcpyHostToDevice));
  }
  void zero() { ck(cudaMemsetAsync(data, 0, length * sizeof(T))); }
  std::vector<T> download(size_t count) const {
    std::vector<T> host(count);
    if (count) ck(cudaMemcpy(host.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
  }
  template <class Sum> Sum sum() const {
    std::vector<T> host = download(length);
    return std::accumulate(host.begin(), host.end(), Sum(0));
  }
};

template <class T> std::vector<T> filled(size_t n, size_t seed) {
  std::vector<T> a(n);
  for (size_t i = 0; i < n; ++i) a[i] = double((i * 7 + seed) % 1021) / 1021;
  return a;
}

// ---- x_irredux: the aluminium case in variant V1, with one launch for each loop

double uniform(u64 x) {
  u64 z = x + 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return double((z ^ z >> 31) >> 11) / double(u64(1) << 53);
}

__device__ float2 conjugate(float2 z) { return {z.x, -z.y}; }
__device__ float2 product(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
__device__ void add(float2& to, float2 z) { to = {to.x + z.x, to.y + z.y}; }

__global__ void residual(float2* __restrict__ res, const float2* __restrict__ rho, float weight, u32 n) {
  u32 a = blockIdx.x * 32 + threadIdx.x, b = blockIdx.y * 4 + threadIdx.y;
  if (b >= n || a > b) return;
  float2 z = product(rho[b], conjugate(rho[a]));
  add(res[b * n + a], {z.x * weight, z.y * weight});
}

__global__ void upper(float2* __restrict__ x, const float2* __restrict__ res, float2 g, u32 n) {
  u32 a = blockIdx.x * 32 + threadIdx.x, b = blockIdx.y * 4 + threadIdx.y;
  if (b < n && a <= b) add(x[b * n + a], product(g, res[b * n + a]));
}

__global__ void lower(float2* __restrict__ x, const float2* __restrict__ res, float2 g, u32 n) {
  u32 a = blockIdx.x * 32 + threadIdx.x, b = blockIdx.y * 4 + threadIdx.y;
  if (b < n && a < b) add(x[a * n + b], product(g, conjugate(res[b * n + a])));
}

void x_irredux(const char* loop, bool whole) {
  using Complex = std::complex<double>;
  constexpr u32 N = 55, Frequencies = 101, Poles = 3677, Transitions = 6533;
  constexpr double Hartree = 27.2113834, Tau = 6.283185307179586;
  auto rounded = [](Complex z) { return float2{float(z.real()), float(z.imag())}; };
  auto inverse = [](Complex z) { return std::conj(z) / (z.real() * z.real() + z.imag() * z.imag()); };
  std::vector<float2> host_rho, result;
  std::vector<float> weight;
  for (u64 t = 0; t < Transitions; ++t) {
    weight.push_back(1e-4 * (0.5 + uniform(65536 * t)));
    for (u32 a = 0; a < N; ++a)
      host_rho.push_back(rounded(std::polar(1 / (1 + 0.05 * a), Tau * uniform(65536 * t + a + 1))));
  }
  std::vector<Complex> omega;
  for (u32 w = 0; w < Frequencies; ++w) {
    double share = double(w) / (Frequencies - 1);
    omega.push_back(Complex(5 + 10 * share, 0.1 + 0.4 * share) / Hartree);
  }

  DeviceArray<float2> x(Frequencies * N * N), res(N * N), rho(host_rho.size());
  dim3 grid(blocks(N, 32), blocks(N, 4)), block(32, 4);
  auto sum_poles = [&] {
    rho.upload(host_rho);
    x.zero();
    for (u32 pole = 0; pole < Poles; ++pole) {
      res.zero();
      for (u32 t = pole * Transitions / Poles; t < (pole + 1) * Transitions / Poles; ++t)
        residual<<<grid, block>>>(res.data, rho.data + t * N, weight[t], N);
      double energy = (0.5 + 29.5 * (pole + 0.5) / Poles) / Hartree;
      for (u32 w = 0; w < Frequencies; ++w) {
        float2 g = rounded(inverse(omega[w] - energy) - inverse(std::conj(omega[w]) + energy));
        upper<<<grid, block>>>(x.data + w * N * N, res.data, g, N);
        if (whole) lower<<<grid, block>>>(x.data + w * N * N, res.data, g, N);
      }
    }
    result = x.download(x.length);
    if (whole) return;
    for (u32 w = 0; w < Frequencies; ++w)
      for (u32 b = 0; b < N; ++b)
        for (u32 a = b + 1; a < N; ++a) result[(w * N + b) * N + a] = result[(w * N + a) * N + b];
  };
  // A run takes seconds, so there are only three, and the median drops a slow first one.
  double ms = median_ms(sum_poles, 0, 3), check = 0;
  for (float2 z : result) check += double(z.x) + z.y;
  row(loop, "plain", ms, check);
}

// ---- decoder: one thread for each word, with an atomic append of the errors

constexpr u32 Slots = 57600, NoId = 0xFFFFFFFF;

struct Cabling {
  const u32 *link, *roc, *raw, *chip, *module;
  const u8* bad;
  u32 size;
};
struct Digis {
  u16 *xx, *yy, *adc, *module;
  u32 *digi, *raw_id;
};
struct PixelError {
  u32 id, word;
  u8 kind, fed;
};

__device__ u32 bits(u32 x, u32 low, u32 high) { return x >> low & ((1u << (high - low + 1)) - 1); }
__device__ u32 slot(u32 fed, u32 link, u32 roc) { return 384 * fed + 8 * (link - 1) + roc; }

__device__ u8 error_type(const Cabling& map, u32 word, u32 fed) {
  u32 code = bits(word, 21, 25), link = bits(word, 26, 31), at = slot(fed, link, 1);
  if (code < 25) return 0;
  if (code == 25 && at > 1 && at <= map.size && (map.link[at] != link || map.roc[at] != 1)) return 0;
  return code == 30 && bits(word, 8, 11) == 1 ? 40 : code;
}

__device__ u32 error_id(const Cabling& map, u32 word, u32 fed) {
  u32 code = bits(word, 21, 25), link = bits(word, 26, 31);
  if (code >= 26 && code <= 28) return NoId;
  if (code == 29) {
    link = 9 * bits(word, 9, 10) + 4 * bits(word, 8, 8);
    for (u32 j = 0; j < 5; ++j) link += (j + 1) * bits(word, j, j);
    if (link == 0 || link > 36) return NoId;
  }
  u32 raw = map.raw[slot(fed, link, 1)];
  return raw == 9999 ? NoId : raw;
}

// Every output is stored once, at the end, whichever way the word goes.
__global__ void decode(Cabling map, const u32* __restrict__ words, const u8* __restrict__ feds, Digis out,
                       PixelError* __restrict__ errors, u32* error_count, u32 n) {
  u32 g = blockIdx.x * 512 + threadIdx.x;
  if (g >= n) return;
  u32 word = words[g], x = 0, y = 0, adc = 0, module = 9999, raw_id = 0;
  u8 fed = feds[g / 2];
  [&] {
    if (word == 0) return;
    if (u8 kind = error_type(map, word, fed)) {
      errors[atomicAdd(error_count, 1)] = {error_id(map, word, fed), word, kind, fed};
      return;
    }
    u32 at = slot(fed, bits(word, 26, 31), bits(word, 21, 25));
    u32 id = __ldg(map.raw + at), chip = __ldg(map.chip + at);
    if (__ldg(map.bad + at)) return;
    bool barrel = bits(id, 25, 27) == 1, innermost = barrel && bits(id, 20, 23) == 1;
    u32 pixel = bits(word, 8, 15);
    u32 r = innermost ? bits(word, 8, 14) : 80 - pixel / 2;
    u32 c = innermost ? bits(word, 15, 20) : 2 * bits(word, 16, 20) + pixel % 2;
    if (r >= 80 || c >= 52) {
      errors[atomicAdd(error_count, 1)] = {id, word, 37, fed};
      return;
    }
    bool flipped = innermost || (barrel && bits(id, 2, 11) >= 5);
    x = (chip < 8) == flipped ? 159 - r : r;
    if (flipped) y = chip < 8 ? 52 * chip + c : 52 * (16 - chip) - 1 - c;
    else y = chip < 8 ? 52 * (8 - chip) - 1 - c : 52 * (chip - 8) + c;
    adc = bits(word, 0, 7);
    module = __ldg(map.module + at);
    raw_id = id;
  }();
  out.xx[g] = x;
  out.yy[g] = y;
  out.adc[g] = adc;
  out.module[g] = module;
  out.digi[g] = x | y << 11 | adc << 22;
  out.raw_id[g] = raw_id;
}

// `count` values from offset `at` of a file, repeated `times` times.
template <class T> std::vector<T> section(const std::string& file, size_t at, size_t count, size_t times = 1) {
  require(at + count * sizeof(T) <= file.size(), "the event file is missing or truncated");
  std::vector<T> values(count * times);
  for (size_t tile = 0; tile < times; ++tile) memcpy(values.data() + tile * count, &file[at], count * sizeof(T));
  return values;
}

// The slots are not checked here: the Rust side reads the same file first, and refuses a bad one.
void decoder(const char* path) {
  constexpr size_t Tiles = 256, SizeAt = 25 * Slots, WordsAt = SizeAt + 132;
  std::ifstream stream(path, std::ios::binary);
  std::string file(std::istreambuf_iterator<char>(stream), {});
  size_t count = section<u32>(file, WordsAt - 4, 1)[0], n = count * Tiles;
  DeviceArray<u32> tables(section<u32>(file, 0, 6 * Slots)), words(section<u32>(file, WordsAt, count, Tiles));
  DeviceArray<u8> bad(section<u8>(file, 24 * Slots, Slots));
  DeviceArray<u8> feds(section<u8>(file, WordsAt + 4 * count, count / 2, Tiles));
  auto table = [&](u32 index) { return tables.data + index * Slots; };
  Cabling map{table(1), table(2), table(3), table(4), table(5), bad.data, section<u32>(file, SizeAt, 1)[0]};
  DeviceArray<u16> shorts(4 * n);
  DeviceArray<u32> longs(2 * n), error_count(1);
  DeviceArray<PixelError> errors(n);
  Digis out{shorts.data, shorts.data + n, shorts.data + 2 * n, shorts.data + 3 * n, longs.data, longs.data + n};

  // As on the Rust side, the time includes bringing the list of errors to the host.
  std::vector<PixelError> found;
  double ms = median_ms([&] {
    error_count.zero();
    decode<<<blocks(n, 512), 512>>>(map, words.data, feds.data, out, errors.data, error_count.data, n);
    found = errors.download(error_count.download(1)[0]);
  });
  u64 check = shorts.sum<u64>() + longs.sum<u64>();
  for (PixelError e : found) check += u64(e.id) + e.word + e.kind + e.fed;
  row("decoder", "plain", ms, check % Modulus);
}

// ---- csr: a sparse product with a warp for each row

__global__ void csr_product(double* __restrict__ y, const u32* __restrict__ start, const u32* __restrict__ columns,
                            const double* __restrict__ values, const double* __restrict__ x, u32 rows) {
  u32 r = blockIdx.x * 8 + threadIdx.y;
  if (r >= rows) return;
  double sum = 0;
  for (u32 k = start[r] + threadIdx.x, end = start[r + 1]; k < end; k += 32) sum += values[k] * x[columns[k]];
  for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
  if (threadIdx.x == 0) y[r] = sum;
}

void csr(u32 rows) {
  std::vector<u32> host_start{0}, host_columns;
  for (u32 r = 0; r < rows; ++r) {
    for (u32 j = 0; j < 16 + r * 37 % 97; ++j) host_columns.push_back((r + 3 * j) % rows);
    host_start.push_back(host_columns.size());
  }
  DeviceArray<u32> start(host_start), columns(host_columns);
  DeviceArray<double> values(filled<double>(columns.length, 1)), x(filled<double>(rows, 2)), y(rows);
  double ms = median_ms([&] {
    csr_product<<<blocks(rows, 8), dim3(32, 8)>>>(y.data, start.data, columns.data, values.data, x.data, rows);
  });
  row("csr", "plain", ms, y.sum<double>());
}

// ---- scan: CUB's exclusive sum

void scan(int n) {
  std::vector<u32> host(n);
  for (int i = 0; i < n; ++i) host[i] = i % 7;
  DeviceArray<u32> counts(host), offsets(n);
  size_t bytes = 0;
  ck(cub::DeviceScan::ExclusiveSum(nullptr, bytes, counts.data, offsets.data, n));
  DeviceArray<u8> scratch(bytes);
  double ms = median_ms([&] { ck(cub::DeviceScan::ExclusiveSum(scratch.data, bytes, counts.data, offsets.data, n)); });
  row("scan", "cub", ms, offsets.sum<u64>() % Modulus);
}

// ---- sort: CUB's radix sort of random keys with their positions. Each run first copies the unsorted pairs.

template <class Key> void sort(const char* name, int n, Key (*key)(u64)) {
  std::vector<Key> host(n);
  std::vector<u32> numbers(n);
  for (int i = 0; i < n; ++i) {
    const u64 bits = u64(i) * 0x9e3779b97f4a7c15;
    host[i] = key((bits ^ bits >> 31) * 0xbf58476d1ce4e5b9), numbers[i] = i;
  }
  DeviceArray<Key> unsorted(host), keys(n), spare_keys(n);
  DeviceArray<u32> positions(numbers), values(n), spare_values(n);
  size_t bytes = 0;
  // After an even number of passes, the pairs are where they began.
  const auto run = [&](void* scratch) {
    cub::DoubleBuffer<Key> both_keys(keys.data, spare_keys.data);
    cub::DoubleBuffer<u32> both_values(values.data, spare_values.data);
    ck(cub::DeviceRadixSort::SortPairs(scratch, bytes, both_keys, both_values, n));
    require(both_values.Current() == values.data, "CUB has left the pairs in the spare arrays");
  };
  run(nullptr);
  DeviceArray<u8> scratch(bytes);
  double ms = median_ms([&] {
    ck(cudaMemcpyAsync(keys.data, unsorted.data, n * sizeof(Key), cudaMemcpyDeviceToDevice));
    ck(cudaMemcpyAsync(values.data, positions.data, n * sizeof(u32), cudaMemcpyDeviceToDevice));
    run(scratch.data);
  });
  u64 sum = 0;
  u32 at = 0;
  for (u32 value : values.download(n)) sum += value * at++;
  row(name, "cub", ms, sum % Modulus);
}

// ---- stream: triad and scale in f32, 16 bytes a thread, and device copies of as many bytes

__global__ void triad(float4* __restrict__ a, const float4* __restrict__ b, const float4* __restrict__ c, float s) {
  u32 i = blockIdx.x * 256 + threadIdx.x;
  float4 p = b[i], q = c[i];
  a[i] = {p.x + s * q.x, p.y + s * q.y, p.z + s * q.z, p.w + s * q.w};
}

__global__ void scale(float4* __restrict__ a, const float4* __restrict__ b, float s) {
  u32 i = blockIdx.x * 256 + threadIdx.x;
  float4 p = b[i];
  a[i] = {s * p.x, s * p.y, s * p.z, s * p.w};
}

// `n` is a multiple of 1,024.
void stream(size_t n) {
  DeviceArray<float> a(n), b(filled<float>(n, 2)), c(filled<float>(n, 3));
  double ms = median_ms([&] { triad<<<n / 1024, 256>>>((float4*)a.data, (float4*)b.data, (float4*)c.data, 0.4f); });
  row("triad_f32", "tuned", ms, a.sum<double>());
  ms = median_ms([&] { scale<<<n / 1024, 256>>>((float4*)a.data, (float4*)b.data, 0.4f); });
  row("scale_f32", "tuned", ms, a.sum<double>());

  // A copy reads and writes its length: the triad moves 12 bytes an element, and the scale 8.
  DeviceArray<u8> from(6 * n), to(6 * n);
  ck(cudaMemset(from.data, 0x5A, from.length));
  auto copy = [&](size_t bytes) {
    return median_ms([&] { ck(cudaMemcpy(to.data, from.data, bytes, cudaMemcpyDeviceToDevice)); });
  };
  row("ceiling", "copy as triad_f32", copy(6 * n), 0);
  row("ceiling", "copy as scale_f32", copy(4 * n), 0);
}

// ---- halo: a ghost-cell fill on one rank, in one launch that gives each tag whole warps

// A box of cells to copy. Each side has its first cell, and its strides along j, k and the component.
struct Tag {
  const double* from;
  double* to;
  int3 from_strides, to_strides;
  int nx, ny, cells;
};

__global__ void fill_ghosts(const Tag* __restrict__ tags, const int* __restrict__ first, int count, int components) {
  int thread = blockIdx.x * 256 + threadIdx.x, warp = thread / 32;
  if (warp >= first[count]) return;
  int m = 0;
  for (int end = count; end - m > 1;) {
    int middle = (m + end) / 2;
    if (first[middle] <= warp) m = middle;
    else end = middle;
  }
  Tag tag = tags[m];
  u32 cell = thread - 32 * first[m];
  if (cell >= tag.cells) return;
  int i = cell % tag.nx, j = cell / tag.nx % tag.ny, k = cell / tag.nx / tag.ny;
  const double* from = tag.from + i + j * tag.from_strides.x + k * tag.from_strides.y;
  double* to = tag.to + i + j * tag.to_strides.x + k * tag.to_strides.y;
  for (int n = 0; n < components; ++n) to[n * tag.to_strides.z] = from[n * tag.from_strides.z];
}

// A periodic cube of `n` cells a side, in boxes of `side`, which divides it and is at least `ghosts`.
void halo(const char* name, int n, int side, int ghosts, int components, int rounds) {
  const int across = n / side, boxes = across * across * across, w = side + 2 * ghosts;
  const int3 strides = {w, w * w, w * w * w};
  const size_t each = size_t(strides.z) * components;
  std::vector<double> host(boxes * each, -1);
  DeviceArray<double> data(host.size());
  std::vector<Tag> tags;
  std::vector<int> first = {0};
  for (int b = 0; b < boxes; ++b) {
    const int at[3] = {b % across, b / across % across, b / across / across};
    for (int c = 0; c < components; ++c)
      for (int k = 0; k < side; ++k)
        for (int j = 0; j < side; ++j)
          for (int i = 0; i < side; ++i)
            host[b * each + c * strides.z + ((k + ghosts) * w + j + ghosts) * w + i + ghosts] =
                1 + at[0] * side + i + n * (at[1] * side + j + n * (at[2] * side + k + n * c));
    for (int direction = 0; direction < 27; ++direction) {
      if (direction == 13) continue;
      const int step[3] = {direction % 3 - 1, direction / 3 % 3 - 1, direction / 9 - 1};
      int neighbour = 0, from = 0, to = 0, size[3];
      for (int axis = 2; axis >= 0; --axis) {
        const int low = step[axis] > 0 ? side : ghosts;
        neighbour = neighbour * across + (at[axis] + step[axis] + across) % across;
        from = from * w + low;
        to = to * w + low - step[axis] * side;
        size[axis] = step[axis] ? ghosts : side;
      }
      const int cells = size[0] * size[1] * size[2];
      tags.push_back({data.data + b * each + from, data.data + neighbour * each + to, strides, strides, size[0], size[1], cells});
      first.push_back(first.back() + blocks(cells, 32));
    }
  }
  data.upload(host);
  DeviceArray<Tag> table(tags);
  DeviceArray<int> starts(first);
  double ms = median_ms([&] {
    for (int round = 0; round < rounds; ++round)
      fill_ghosts<<<blocks(first.back(), 8), 256>>>(table.data, starts.data, tags.size(), components);
  });
  u64 sum = 0;
  for (double value : data.download(data.length)) sum += u64(value);
  row(name, "warp per tag", ms, sum % Modulus);
}

int main(int argc, char** argv) {
  const char* usage = "usage: extra EVENT_FILE LOOP..., where a LOOP is x_irredux, decoder, csr, scan, sort, stream or halo";
  require(argc > 2, usage);
  for (std::string loop : std::vector<std::string>(argv + 2, argv + argc)) {
    if (loop == "x_irredux") {
      x_irredux("x_irredux_upper", false);
      x_irredux("x_irredux_whole", true);
    } else if (loop == "decoder") decoder(argv[1]);
    else if (loop == "csr") csr(1 << 19);
    else if (loop == "scan") scan(1 << 27);
    else if (loop == "sort") {
      sort<u32>("sort_u32", 1 << 24, [](u64 bits) { return u32(bits >> 32); });
      sort<double>("sort_f64", 1 << 24, [](u64 bits) { return double(int64_t(bits)); });
    } else if (loop == "stream") stream(1 << 27);
    else if (loop == "halo") {
      halo("halo_latency", 128, 32, 1, 1, 1000);
      halo("halo_typical", 256, 64, 2, 5, 100);
    } else require(false, usage);
  }
}
