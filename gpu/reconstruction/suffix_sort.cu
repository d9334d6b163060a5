// The steps of suffix sorting that lie between radix sorts. cuda_index.py puts them in order.
//
// The text is packed into a stream of `bits` bits a letter, first letter highest, followed by zeros.
// A key holds the start of a suffix above its position. Suffixes whose keys start alike form a group.
// A block may have any size, so its last warp may be short.
#include "thread.cuh"

constexpr int LARGEST_COMPARED_GROUP = 256;
constexpr int WINDOWS_ALONE = 8;      // of a comparison, before the whole warp takes it over
constexpr i64 EFFORT_ONCE_TIED = 32;  // prefix doubling must then run anyway, and is cheaper on long repeats

// The 64 bits of the stream from `bit` on.
__device__ inline u64 window(const u64* __restrict__ packed, i64 bit) {
    return packed[bit >> 6] << (bit & 63) | packed[(bit >> 6) + 1] >> 1 >> (63 - (bit & 63));
}

struct Warp {
    int lane = threadIdx.x % WARP_SIZE;
    int size = min(WARP_SIZE, int(blockDim.x - threadIdx.x) + lane);
    unsigned lanes = ~0u >> (WARP_SIZE - size);
};

// Settles a pair with a window for each thread of the warp at a time, until `effort` is negative.
__device__ inline bool shorter_sorts_first(Warp warp, const u64* __restrict__ packed, i64 end, i64 longer,
                                           i64 shorter, i64& effort) {
    for (i64 first = 0; shorter + first < end && effort >= 0; first += 64 * warp.size) {
        const i64 offset = first + 64 * warp.lane;
        const bool is_inside = shorter + offset < end;
        const u64 from_longer = is_inside ? window(packed, longer + offset) : 0;
        const u64 from_shorter = is_inside ? window(packed, shorter + offset) : 0;
        const int differs_at = __ffs(__ballot_sync(warp.lanes, from_longer != from_shorter));
        effort -= differs_at ? differs_at : warp.size;
        if (differs_at) return __shfl_sync(warp.lanes, from_shorter < from_longer, differs_at - 1);
    }
    return true;
}

// Whether the suffix at bit `a` sorts before the one at bit `b`, for each thread that `asks`. A whole warp
// calls this. The answer is meaningless once `effort` is negative.
__device__ inline bool sorts_before(Warp warp, bool asks, const u64* __restrict__ packed, i64 end, i64 a,
                                    i64 b, i64& effort) {
    // Neighbouring threads compare the same pair. Taken in the same order, their loads merge.
    i64 longer = min(a, b), shorter = max(a, b);
    bool shorter_first = true, is_open = asks;
    for (int turn = 0; is_open && turn < WINDOWS_ALONE; ++turn) {
        const u64 from_longer = window(packed, longer), from_shorter = window(packed, shorter);
        longer += 64, shorter += 64;
        shorter_first = from_shorter <= from_longer;
        is_open = --effort >= 0 && from_shorter == from_longer && shorter < end;
    }
    // Alone, each thread would read another cache line, and all would wait for the longest repeat.
    for (unsigned open = __ballot_sync(warp.lanes, is_open); open; open &= open - 1) {
        const int owner = __ffs(open) - 1;
        const auto of_owner = [&](i64 value) { return __shfl_sync(warp.lanes, value, owner); };
        i64 left = of_owner(effort);
        const bool answer = shorter_sorts_first(warp, packed, end, of_owner(longer), of_owner(shorter), left);
        if (warp.lane == owner) shorter_first = answer, effort = left;
    }
    return asks && shorter_first == (a > b);
}

// Upper-cases the text in place and notes which bytes it holds.
extern "C" __global__ void read_alphabet(i64 threads, u8* text, i64 length, u8* present) {
    const i64 thread = thread_number();
    if (thread >= threads) return;
    for (i64 at = thread; at < length; at += threads) {
        u8 letter = text[at];
        if (letter >= 'a' && letter <= 'z') text[at] = letter -= 'a' - 'A';
        if (!present[letter]) present[letter] = 1;
    }
}

extern "C" __global__ void pack(i64 words, const u8* __restrict__ text, i64 length,
                                const u8* __restrict__ codes, i64 bits, u64* __restrict__ packed) {
    const i64 word = thread_number();
    if (word >= words) return;
    u64 value = 0;
    i64 at = word * 64 / bits;
    for (int above = at * bits - word * 64; above < 64 && at < length; above += bits, ++at) {
        const u64 code = codes[text[at]];
        const int below = 64 - above - int(bits);  // negative where the letter runs into the next word
        value |= below >= 0 ? code << below : code >> -below;
    }
    packed[word] = value;
}

extern "C" __global__ void make_keys(i64 length, const u64* __restrict__ packed, i64 bits, i64 position_bits,
                                     u64* __restrict__ keys) {
    const i64 position = thread_number();
    if (position >= length) return;
    keys[position] = window(packed, position * bits) >> position_bits << position_bits | position;
}

// Places each suffix of the sorted keys by counting the smaller ones in its group. A group that is large, or
// that takes one member more than `effort` windows, is marked `tied` as a whole, and its places are void.
extern "C" __global__ void place_by_comparing(i64 length, const u64* __restrict__ keys,
                                              const u64* __restrict__ packed, i64 bits, i64 position_bits,
                                              i64 effort, int* suffixes, bool* tied, volatile bool* any_tied) {
    const i64 slot = thread_number();
    const bool has_suffix = slot < length;  // the other threads still help their warp
    const u64 key = has_suffix ? keys[slot] : 0, position_mask = (1ull << position_bits) - 1;
    const auto in_group = [&](i64 other) {
        return has_suffix && other >= 0 && other < length && (keys[other] ^ key) <= position_mask;
    };

    i64 first = slot, stop = slot + 1;
    while (stop - first <= LARGEST_COMPARED_GROUP && in_group(first - 1)) --first;
    while (stop - first <= LARGEST_COMPARED_GROUP && in_group(stop)) ++stop;
    const bool is_large = stop - first > LARGEST_COMPARED_GROUP;
    if (is_large) first = slot, stop = slot + 1;  // each member marks itself

    if (stop - first > 1 && *any_tied) effort = EFFORT_ONCE_TIED;
    const Warp warp;
    const i64 position = key & position_mask;
    i64 place = first;
    for (i64 turn = first;; ++turn) {
        const bool asks = turn < stop - 1 && effort >= 0;
        if (!__any_sync(warp.lanes, asks)) break;
        const i64 other = turn + (turn >= slot);  // skipping a turn would leave half of a warp idle
        const i64 other_position = asks ? keys[other] & position_mask : 0;
        place += sorts_before(warp, asks, packed, length * bits, other_position * bits, position * bits, effort);
    }
    if (!has_suffix) return;
    suffixes[place] = position;
    if (is_large || effort < 0) {
        for (i64 other = first; other < stop; ++other) tied[other] = true;
        if (!*any_tied) *any_tied = true;
    }
}

extern "C" __global__ void invert(i64 length, const int* __restrict__ suffixes, int* __restrict__ ranks) {
    const i64 rank = thread_number();
    if (rank < length) ranks[suffixes[rank]] = rank;
}

// Prefix doubling, first half. The suffixes at `positions`, sorted by `keys`, take their `slots` in the
// array. Each is ranked by the first slot of its group, and stays tied unless it is alone there.
extern "C" __global__ void rank_groups(i64 count, const u64* __restrict__ keys,
                                       const int* __restrict__ positions, const int* __restrict__ slots,
                                       int* __restrict__ suffixes, int* __restrict__ ranks,
                                       bool* __restrict__ tied) {
    const i64 item = thread_number();
    if (item >= count) return;
    const u64 key = keys[item];
    i64 reach = 1;
    while (reach <= item && keys[item - reach] == key) reach *= 2;
    i64 first = item - reach / 2;
    for (i64 step = reach / 4; step > 0; step /= 2) {
        if (step <= first && keys[first - step] == key) first -= step;
    }
    suffixes[slots[item]] = positions[item];
    ranks[positions[item]] = slots[first];
    tied[item] = first < item || (item + 1 < count && keys[item + 1] == key);
}

// Prefix doubling, second half. A group that agrees on `depth` letters is keyed by the rank of what follows.
// A suffix that has ended by then is a prefix of the longer ones, so it goes first.
extern "C" __global__ void double_keys(i64 count, const int* __restrict__ positions,
                                       const int* __restrict__ ranks, i64 length, i64 depth,
                                       u64* __restrict__ keys) {
    const i64 item = thread_number();
    if (item >= count) return;
    const i64 position = positions[item];
    const i64 next = position + depth;
    const u64 following = next < length ? length + ranks[next] : length - 1 - position;
    keys[item] = u64(ranks[position]) << 32 | following;
}
