// CUB's reduce and radix sort, as gpulua and nvbench both call them. With no scratch, this sets the bytes that it
// needs.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>

cudaError_t call_cub(bool sorts, void *scratch, size_t &bytes, const unsigned *in, unsigned *out, int n,
                     cudaStream_t stream)
{
    return sorts ? cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, n, 0, 32, stream)
                 : cub::DeviceReduce::Sum(scratch, bytes, in, out, n, stream);
}
