// CUB's algorithms on sequences. Each takes its length, then scratch memory and its size in bytes,
// then its buffers.
#include "peer.cuh"
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cublas_v2.h>

#define CUB(name, algorithm, ...)                                                         \
    PEER(name) {                                                                          \
        int n = arguments[0];                                                             \
        size_t bytes = arguments[2];                                                      \
        return cub::algorithm(address<void>(arguments[1]), bytes, __VA_ARGS__, stream);   \
    }
#define AT(type, index) address<type>(arguments[3 + index])

struct Square {
    __device__ float operator()(float x) const { return x * x; }
};
struct Plus {
    __device__ float operator()(float a, float b) const { return a + b; }
};
struct Below {
    uint32_t limit;
    __device__ bool operator()(uint32_t x) const { return x < limit; }
};

CUB(cub_squares, DeviceReduce::TransformReduce, AT(float, 0), AT(float, 1), n, Plus{}, Square{}, 0.0f)
CUB(cub_filter, DeviceSelect::If, AT(uint32_t, 0), AT(uint32_t, 1), AT(int64_t, 2), n, Below{1u << 31})
CUB(cub_sum, DeviceReduce::Sum, AT(float, 0), AT(float, 1), n)
CUB(cub_min, DeviceReduce::Min, AT(float, 0), AT(float, 1), n)
CUB(cub_max, DeviceReduce::Max, AT(float, 0), AT(float, 1), n)
CUB(cub_argmax, DeviceReduce::ArgMax, AT(float, 0), AT(float, 1), AT(int64_t, 2), n)
CUB(cub_inclusive_scan, DeviceScan::InclusiveSum, AT(float, 0), AT(float, 1), n)
CUB(cub_exclusive_scan, DeviceScan::ExclusiveSum, AT(uint32_t, 0), AT(uint32_t, 1), n)
CUB(cub_select, DeviceSelect::Flagged, AT(uint32_t, 0), AT(uint8_t, 1), AT(uint32_t, 2), AT(int64_t, 3), n)
CUB(cub_histogram, DeviceHistogram::HistogramEven, AT(uint8_t, 0), AT(uint32_t, 1), 257, 0, 256, n)
CUB(cub_sort, DeviceRadixSort::SortKeys, AT(uint32_t, 0), AT(uint32_t, 1), n, 0, 32)
CUB(cub_sort_floats, DeviceRadixSort::SortKeys, AT(float, 0), AT(float, 1), n, 0, 32)
CUB(cub_sort_pairs, DeviceRadixSort::SortPairs, AT(uint32_t, 0), AT(uint32_t, 1), AT(uint32_t, 2), AT(uint32_t, 3), n, 0, 32)

// CUB has no dot product.
PEER(cublas_dot) {
    static cublasHandle_t handle = [stream] {
        cublasHandle_t handle = nullptr;
        cublasCreate(&handle);
        cublasSetStream(handle, stream);
        cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
        return handle;
    }();
    return cublasSdot(handle, arguments[0], AT(float, 0), 1, AT(float, 1), 1, AT(float, 2));
}
