// A batch of pairs: a group of LANES threads aligns each, one strip of rows after another.
//
// The padding letter makes a row or column a copy of the matrix's border. Each pair is padded above and on
// the left, so no thread tests whether it is inside the matrix, and the score is the last cell computed.
#ifndef NARROW
#define NARROW 1
#define TRACE 1
#define LANES 32
#endif
#include "strip.cuh"

constexpr int UNROLLED = TRACE ? 2 : 8;
constexpr int GROUPS = WARP / LANES;
constexpr int SKEW = LANES * HALVES;  // columns between a strip's first row and its last
constexpr int STRIP_ROWS = SKEW * ROWS;

struct Pair {
    long long index, a_start, a_length, b_start, b_length;
};

enum Move { PAIR, DELETION, INSERTION, BORDER };

__device__ inline int warp_max(int value) {
    for (int distance = LANES; distance < WARP; distance *= 2)
        value = max(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

// One group's bit planes, as the fill wrote them.
struct Trace {
    const Planes* planes;
    int steps, row_padding, column_padding;

    // The move that ends at cell (i, j), given the move that follows it.
    __device__ Move move(int i, int j, Move following) const {
        if (i <= 0 || j <= 0) return BORDER;
        const unsigned row = row_padding + i - 1, half = row % STRIP_ROWS / ROWS;
        const size_t step = size_t(row / STRIP_ROWS) * steps + column_padding + j - 1 + half;
        const Planes cell = planes[step * WARP + half / HALVES];
        const unsigned bit = 1u << (half % HALVES * ROWS + ROWS - 1 - row % ROWS);
        if (following == DELETION && cell.z & bit) return DELETION;
        if (following == INSERTION && cell.w & bit) return INSERTION;
        return !(cell.x & bit) ? PAIR : !(cell.y & bit) ? DELETION : INSERTION;
    }
};

// A CIGAR, written from its end. All of a group's threads follow it, and the first one writes.
struct Cigar {
    char* start;
    Move move = PAIR;
    int run = 0;

    __device__ void put(char letter) {
        --start;
        if (threadIdx.x % LANES == 0) *start = letter;
    }

    __device__ void flush() {
        if (run) put(move == PAIR ? 'M' : move == DELETION ? 'D' : 'I');
        for (; run; run /= 10) put('0' + run % 10);
    }

    __device__ void prepend(Move next, int count) {
        if (count && next != move) flush(), move = next;
        run += count;
    }
};

// The group looks LANES cells ahead in the current direction, so a whole run costs one wait for memory.
__device__ inline char* walk_back(const Trace& trace, int i, int j, char* end, unsigned group_mask) {
    const int lane = threadIdx.x % LANES;
    Cigar cigar = {end};
    const auto take = [&](Move move, int count) {
        cigar.prepend(move, count);
        i -= count * (move != INSERTION), j -= count * (move != DELETION);
    };
    while (i > 0 && j > 0) {
        const Move heading = cigar.move;
        const int up = lane * (heading != INSERTION), left = lane * (heading != DELETION);
        const Move seen = trace.move(i - up, j - left, heading);
        const unsigned turns = __ballot_sync(group_mask, seen != heading) & group_mask;
        const int straight = turns ? (__ffs(turns) - 1) % LANES : LANES;
        const Move turn = Move(__shfl_sync(group_mask, int(seen), straight, LANES));
        take(heading, straight);
        if (turns && turn != BORDER) take(turn, 1);
    }
    take(DELETION, i);
    take(INSERTION, j);
    cigar.flush();
    return cigar.start;
}

// Launched with one warp a block, for `count` pairs from `first`; `claimed` and `text_size` start at zero.
// Each group has `column_room` of `all_slots` and `all_edges` and `draft_room` of `drafts` to itself, and
// each warp `step_room` steps of `all_planes`. A pair's CIGAR goes between its two `bounds` in `text`.
extern "C" __global__ void __launch_bounds__(WARP, 16) align_pairs(
    const unsigned char* slot_of, const int* table, int slots, int opening,
    const unsigned char* a_letters, const unsigned char* b_letters, const Pair* pairs,
    size_t first, size_t count, size_t column_room, size_t step_room, size_t draft_room,
    int* all_slots, Edge* all_edges, Planes* all_planes, char* drafts, int* claimed,
    int* scores, long long* bounds, char* text, unsigned long long* text_size) {
    const Gains gains = {slot_of, table, slots, opening};
    const int lane = threadIdx.x % LANES;
    const size_t group = blockIdx.x * GROUPS + threadIdx.x / LANES;
    int* const column_slots = all_slots + group * column_room + SKEW;
    Edge* const edges = all_edges + group * column_room + SKEW;
    Planes* const planes = all_planes + blockIdx.x * step_room * WARP + threadIdx.x;
    const auto border = [=](int index) { return index < 0 ? ZERO : ZERO - opening; };

    while (true) {
        int index = threadIdx.x == 0 ? atomicAdd(claimed, GROUPS) : 0;
        index = __shfl_sync(WHOLE_WARP, index, 0);
        if (index >= count) return;
        index += threadIdx.x / LANES;
        const Pair pair = index < count ? pairs[first + index] : Pair{};
        const int m = pair.a_length, n = pair.b_length;
        const int strips = max(1, (warp_max(m) + STRIP_ROWS - 1) / STRIP_ROWS), width = warp_max(n);
        const int steps = width + SKEW - 1, row_padding = strips * STRIP_ROWS - m, column_padding = width - n;

        for (int column = lane - SKEW; column <= steps; column += LANES) {
            const int j = column - column_padding;
            column_slots[column] = gains.slot(b_letters + pair.b_start, j, n);
            edges[column] = {splat(border(j)), splat(border(j) - opening)};
        }

        Strip strip;
        for (int number = 0; number < strips; ++number) {
            const int first_row = number * STRIP_ROWS + lane * HALVES * ROWS - row_padding;
            const auto left_border = [&](int row) { return pack(border(row), border(row + ROWS)); };
            build_profile(gains, a_letters + pair.a_start, m, first_row);
#pragma unroll
            for (int row = 0; row < ROWS; ++row) {
                strip.best[row] = left_border(first_row + row);
                strip.insertion[row] = strip.best[row] - splat(opening);
            }
            strip.corner = left_border(first_row - 1);
            strip.bottom = {strip.best[ROWS - 1], splat(ZERO - opening)};
            __syncwarp();

            const int* own_slots = column_slots - lane * HALVES;
            const bool hands_down = lane == LANES - 1 && number + 1 < strips;
            int slot = own_slots[0], previous_slot = slots - 1;
            Edge top = edges[0];
#pragma unroll UNROLLED
            for (int step = 0; step < steps; ++step) {
                const Edge above = strip.receive(top, LANES);
                const ColumnGains column(slot, previous_slot);
                previous_slot = slot, slot = own_slots[step + 1], top = edges[step + 1];
                const Planes bits = strip.advance(above, column, opening);
                if (TRACE) planes[(size_t(number) * steps + step) * WARP] = bits;
                if (hands_down) edges[step + 1 - SKEW] = strip.bottom;
            }
            __syncwarp();
        }
        if (index < count && lane == LANES - 1) scores[pair.index] = last_half(strip.bottom.best) - ZERO;

        if (TRACE && index < count) {
            const unsigned group_mask = WHOLE_WARP >> (WARP - LANES) << (threadIdx.x - lane);
            char* const end = drafts + (group + 1) * draft_room;
            const Trace trace = {planes - lane, steps, row_padding, column_padding};
            const char* draft = walk_back(trace, m, n, end, group_mask);
            const long long size = end - draft;
            long long start = lane == 0 ? atomicAdd(text_size, size) : 0;
            start = __shfl_sync(group_mask, start, 0, LANES);
            __syncwarp(group_mask);
            for (int offset = lane; offset < size; offset += LANES) text[start + offset] = draft[offset];
            if (lane == 0) bounds[2 * pair.index] = start, bounds[2 * pair.index + 1] = start + size;
        }
        __syncwarp();
    }
}
