// Batched pattern search in a suffix array. A pattern has two threads: one for each end of its range.
#include "thread.cuh"

extern "C" __global__ void find_ranges(i64 threads, const u8* __restrict__ text, i64 length,
                                       const int* __restrict__ suffixes, const u8* __restrict__ letters,
                                       const i64* __restrict__ starts, int* __restrict__ ranges) {
    const i64 thread = thread_number();
    if (thread >= threads) return;
    const bool past_matches = thread % 2;
    const u8* pattern = letters + starts[thread / 2];
    const i64 pattern_length = starts[thread / 2 + 1] - starts[thread / 2];

    // Letters that the pattern shares with the suffixes on both sides need no second look.
    i64 low = 0, high = length, shared_low = 0, shared_high = 0;
    while (low < high) {
        const i64 middle = (low + high) / 2;
        const u8* suffix = text + suffixes[middle];
        const i64 suffix_length = length - suffixes[middle];
        const i64 comparable = min(pattern_length, suffix_length);
        i64 shared = min(shared_low, shared_high);
        while (shared < comparable && suffix[shared] == pattern[shared]) ++shared;
        const bool before = shared == pattern_length
                                ? past_matches
                                : shared == suffix_length || suffix[shared] < pattern[shared];
        if (before) {
            low = middle + 1;
            shared_low = shared;
        } else {
            high = middle;
            shared_high = shared;
        }
    }
    ranges[thread] = low;
}
