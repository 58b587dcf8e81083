// Adds to each element of a strided run, and faults at an element that equals `poison`.
// One thread does it all, so the record needs no lock.

typedef unsigned long long word;

struct Fault {
    word ticket, thread;
    unsigned int lock, check;
    word values[4];
    unsigned int* flag;
};

extern "C" __global__ void add(long long* a, long long stride, long long len, long long amount,
                               long long poison, Fault* fault, word ticket) {
    for (long long i = 0; i < len; i++) {
        if (a[i * stride] != poison) {
            a[i * stride] += amount;
        } else if (ticket < fault->ticket) {
            fault->ticket = ticket;
            fault->check = 7;
            fault->values[0] = i;
            *fault->flag = 1;
        }
    }
}
