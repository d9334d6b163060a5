// What the kernels here share.
#pragma once

using i64 = long long;
using u64 = unsigned long long;
using u8 = unsigned char;

constexpr int WARP_SIZE = 32;

__device__ inline i64 thread_number() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }
