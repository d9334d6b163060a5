// One long pair over the whole GPU: each warp takes a strip of rows and follows the warp above it.
//
// Strips are handed out in order to warps that are already running, so no wait can last for ever.
#include "strip.cuh"

constexpr int STRIP_ROWS = WARP * ROWS;

// An edge on its way to the next strip. Its value and its addressee share a word, so it needs no fence.
// The gap's score is within one opening of the best, and far fewer than 65,536 strips run at once.
using Parcel = unsigned long long;

__device__ inline Parcel wrap(Edge edge, int strip) {
    return Parcel(__byte_perm(edge.best - edge.gap, strip, 0x5410)) << 32 | unsigned(edge.best);
}

__device__ inline Edge wait_for(const volatile Parcel* place, int strip) {
    Parcel parcel = *place;
    while (parcel >> 48 != (strip & 0xffff)) parcel = *place;
    return {int(parcel), int(parcel) - int(parcel >> 32 & 0xffff)};
}

// Launched with one warp a block, for the strips from `*next_strip` to `end_strip`. `parcels` start at zero.
// Line 0 of `rows` and of `columns` is the border. The others are filled: a line every `spacing` cells,
// a multiple of STRIP_ROWS, and the last column.
extern "C" __global__ void __launch_bounds__(WARP) sweep(
    const unsigned char* slot_of, const int* table, int slots, int opening,
    const unsigned char* a, int m, const unsigned char* b, int n, int corner, int spacing,
    Edge* rows, Edge* columns, volatile Parcel* parcels, int* next_strip, int end_strip) {
    __shared__ Edge tops[WARP];
    __shared__ int recent_slots[2 * WARP];
    const Gains gains = {slot_of, table, slots, opening};
    const int lane = threadIdx.x;

    while (true) {
        const int number = __shfl_sync(WHOLE_WARP, lane == 0 ? atomicAdd(next_strip, 1) : 0, 0);
        if (number >= end_strip) return;
        const int top_row = number * STRIP_ROWS, first_row = top_row + lane * ROWS;
        build_profile(gains, a, m, first_row);
        Strip strip;
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
            const Edge left = columns[min(first_row + row, m - 1)];
            strip.best[row] = left.best, strip.insertion[row] = left.gap;
        }
        strip.corner = first_row ? columns[min(first_row, m) - 1].best : corner;
        strip.bottom = {};

        const auto keep_column = [&](int j) {
            Edge* line = columns + (size_t(j) / spacing + 1) * m;
#pragma unroll
            for (int row = 0; row < ROWS; ++row)
                if (first_row + row < m)
                    line[first_row + row] = {strip.best[row], AFFINE ? strip.insertion[row] : strip.best[row]};
        };

        int slot = slots - 1, next_slot = gains.slot(b, lane, n);
        for (int start = 0; start < n + WARP - 1; start += WARP) {
            __syncwarp();
            recent_slots[lane] = slot, recent_slots[WARP + lane] = slot = next_slot;
            next_slot = gains.slot(b, start + WARP + lane, n);
            if (const int j = start + lane; j < n) {
                tops[lane] = number ? wait_for(parcels + j, number) : rows[j];
                if (number && top_row % spacing == 0) rows[size_t(top_row / spacing) * n + j] = tops[lane];
            }
            __syncwarp();

            const auto take_step = [&](int step, bool inside) {
                const Edge above = strip.receive(tops[step], WARP);
                if (!inside) return;
                strip.advance(above, ColumnGains(recent_slots[WARP + step - lane], 0), opening);
                if (lane == WARP - 1) parcels[start + step - lane] = wrap(strip.bottom, number + 1);
            };
            const int phase = start % spacing;
            if (phase != 0 && phase != spacing - WARP && start + WARP < n) {
#pragma unroll
                for (int step = 0; step < WARP; ++step) take_step(step, true);
            } else {
#pragma unroll 1
                for (int step = 0; step < WARP; ++step) {
                    const int j = start + step - lane;
                    take_step(step, 0 <= j && j < n);
                    if (0 <= j && j < n && ((j + 1) % spacing == 0 || j == n - 1)) keep_column(j);
                }
            }
        }
    }
}
