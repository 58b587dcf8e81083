// Assigns one strided array to another of the same shape, in units of 1, 2, 4 or 8 bytes.
// A source with strides of zero is a fill. Without `from`, the source is `value`.
// With a rank of zero, it repeats 16 bytes of `value` over `shape[0]` bytes, in phase with the addresses.

struct Assignment {
    char* to;
    const char* from;
    unsigned long long unit, count, rank;
    // From the innermost axis. Strides are in bytes.
    unsigned long long shape[7];
    long long to_strides[7], from_strides[7];
    unsigned long long value[8];
};

extern "C" __global__ void offload_assign(const Assignment a) {
    typedef unsigned long long word;
    const word step = (word)gridDim.x * blockDim.x;
    if (a.rank == 0) {
        struct alignas(16) Pattern { word low, high; };
        const word start = (word)a.to, end = start + a.shape[0];
        for (word at = (start & ~15ull) + 16 * ((word)blockIdx.x * blockDim.x + threadIdx.x); at < end; at += 16 * step) {
            if (start <= at && at + 16 <= end) *(Pattern*)at = {a.value[0], a.value[1]};
            else for (int k = 0; k < 16; k++)
                if (start <= at + k && at + k < end) *(char*)(at + k) = (k < 8 ? a.value[0] : a.value[1]) >> k % 8 * 8;
        }
        return;
    }
    for (word at = (word)blockIdx.x * blockDim.x + threadIdx.x; at < a.count; at += step) {
        long long to = 0, from = 0;
        word rest = at;
#pragma unroll
        for (int axis = 0; axis < 7; axis++) {
            if (axis >= a.rank) break;
            const word outer = axis + 1 < a.rank ? rest / a.shape[axis] : 0;
            const long long index = rest - outer * a.shape[axis];
            to += index * a.to_strides[axis];
            from += index * a.from_strides[axis];
            rest = outer;
        }
        // Constant subscripts keep the parameters out of local memory.
        word bits = 0;
#pragma unroll
        for (int k = 0; k < 8; k++) {
            if (k == from >> 3) bits = a.value[k] >> (from & 7) * 8;
        }
#define ASSIGN(T) *(T*)(a.to + to) = a.from ? *(const T*)(a.from + from) : (T)bits
        if (a.unit == 8) ASSIGN(word);
        else if (a.unit == 4) ASSIGN(unsigned int);
        else if (a.unit == 2) ASSIGN(unsigned short);
        else ASSIGN(unsigned char);
    }
}
