// The baseline: a thread for each cell, which spins until its three neighbours have a direction.
//
// It follows "Parallel DNA Sequence Alignment on High-Performance Systems with CUDA and MPI", with the
// standard recurrence. Running warps claim cells in order of anti-diagonal, so a cell waits only for cells
// that another running warp holds, and the wait cannot deadlock.

enum Direction : unsigned char { UNKNOWN, DIAGONAL, VERTICAL, HORIZONTAL };

// Both grids have m + 1 rows of n + 1 cells, and `directions` and `next_claim` start at zero.
extern "C" __global__ void thread_per_cell(
    const unsigned char* a, int m, const unsigned char* b, int n, int match, int mismatch, int gap,
    volatile int* scores, volatile Direction* directions, unsigned long long* next_claim) {
    const int lane = threadIdx.x % warpSize, claims_per_diagonal = m / warpSize + 1;
    while (true) {
        const unsigned long long claim = __shfl_sync(0xffffffff, lane == 0 ? atomicAdd(next_claim, 1) : 0, 0);
        const int diagonal = claim / claims_per_diagonal;
        if (diagonal > m + n) return;
        const int i = claim % claims_per_diagonal * warpSize + lane, j = diagonal - i;
        if (i > m || j < 0 || j > n) continue;

        const size_t cell = size_t(i) * (n + 1) + j, above = cell - (n + 1);
        int best = -gap * diagonal;
        Direction direction = i ? VERTICAL : HORIZONTAL;
        if (i && j) {
            while (!directions[above] || !directions[cell - 1] || !directions[above - 1]) {}
            __threadfence();
            const int pair = scores[above - 1] + (a[i - 1] == b[j - 1] ? match : mismatch);
            const int vertical = scores[above] - gap, horizontal = scores[cell - 1] - gap;
            best = max(pair, max(vertical, horizontal));
            direction = best == pair ? DIAGONAL : best == vertical ? VERTICAL : HORIZONTAL;
        }
        scores[cell] = best;
        __threadfence();
        directions[cell] = direction;
    }
}
