// Batched pattern search in a suffix array. A pattern has two warps: one for each end of its range.
#include "thread.cuh"

// The first place from `start` on where `a` and `b` differ, or else `stop`. A whole warp calls this.
__device__ inline i64 first_difference(const u8* a, const u8* b, i64 start, i64 stop) {
    for (; start < stop; start += WARP_SIZE) {
        const i64 at = start + threadIdx.x % WARP_SIZE;
        const unsigned differing = __ballot_sync(~0u, at >= stop || a[at] != b[at]);
        if (differing) return start + __ffs(differing) - 1;
    }
    return stop;
}

// A row of `patterns` is a start in `letters` and a length.
extern "C" __global__ void find_ranges(i64 threads, const u8* __restrict__ text, i64 length,
                                       const int* __restrict__ suffixes, const u8* __restrict__ letters,
                                       const i64* __restrict__ patterns, int* __restrict__ ranges) {
    if (thread_number() >= threads) return;
    const i64 warp = thread_number() / WARP_SIZE;
    const bool past_matches = warp % 2;
    const i64* row = patterns + warp / 2 * 2;
    const u8* pattern = letters + row[0];
    const i64 pattern_length = row[1];

    // Letters that the pattern shares with the suffixes on both sides need no second look.
    i64 low = 0, high = length, shared_low = 0, shared_high = 0;
    while (low < high) {
        const i64 middle = (low + high) / 2;
        const u8* suffix = text + suffixes[middle];
        const i64 suffix_length = length - suffixes[middle];
        const i64 comparable = min(pattern_length, suffix_length);
        const i64 shared = first_difference(suffix, pattern, min(shared_low, shared_high), comparable);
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
    if (threadIdx.x % WARP_SIZE == 0) ranges[warp] = low;
}
