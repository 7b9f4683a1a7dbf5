// The kernels of CUB's device-wide scan and radix sort, whose blocks look back at each other's sums.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

// A tile's state is one word if the value is small, and otherwise lies behind a flag.
template <typename T> __device__ cub::ScanTileState<T> tile_state(char *storage)
{
    cub::ScanTileState<T> state;
    if constexpr (sizeof(T) <= 8) {
        state.d_tile_descriptors = (decltype(state.d_tile_descriptors))storage;
    } else {
        state.d_tile_status = (decltype(state.d_tile_status))storage;
        state.d_tile_partial = (T *)(storage + 16384);
        state.d_tile_inclusive = (T *)(storage + 32768);
    }
    return state;
}

template <typename T> __global__ void start_scan(char *storage, int tiles)
{
    tile_state<T>(storage).InitializeStatus(tiles);
}

struct Triple {
    int of[3];

    __device__ Triple operator+(const Triple &b) const
    {
        return {of[0] + b.of[0], of[1] + b.of[1], of[2] + b.of[2]};
    }
};

// Tiles of 128 elements.
template <typename T> __global__ void scan(const T *in, T *out, char *storage, int count)
{
    using Policy = cub::AgentScanPolicy<64, 2, int, cub::BLOCK_LOAD_WARP_TRANSPOSE, cub::LOAD_DEFAULT,
                                        cub::BLOCK_STORE_WARP_TRANSPOSE, cub::BLOCK_SCAN_WARP_SCANS>;
    using Agent = cub::detail::scan::AgentScan<Policy, const T *, T *, cuda::std::plus<>,
                                               cub::NullType, int, T>;
    __shared__ typename Agent::TempStorage shared;
    auto state = tile_state<T>(storage);
    Agent(shared, in, out, {}, {}).ConsumeRange(count, state, 0);
}

template __global__ void start_scan<int>(char *, int);
template __global__ void start_scan<Triple>(char *, int);
template __global__ void scan<int>(const int *, int *, char *, int);
template __global__ void scan<Triple>(const Triple *, Triple *, char *, int);

// One pass over the low 8 bits, in tiles of 256 keys. `starts` has the first place of each digit.
__global__ void sort_pass(int *lookback, int *counter, const int *starts, unsigned *out,
                          const unsigned *in, int count)
{
    using Policy = cub::AgentRadixSortOnesweepPolicy<128, 2, unsigned, 1,
                                                     cub::RADIX_RANK_MATCH_EARLY_COUNTS_ANY,
                                                     cub::BLOCK_SCAN_RAKING_MEMOIZE,
                                                     cub::RADIX_SORT_STORE_DIRECT, 8>;
    using Agent = cub::detail::radix_sort::AgentRadixSortOnesweep<Policy, false, unsigned,
                                                                  cub::NullType, int, int>;
    __shared__ Agent::TempStorage shared;
    Agent(shared, lookback, counter, nullptr, starts, out, in, nullptr, nullptr, count, 0, 8).Process();
}
