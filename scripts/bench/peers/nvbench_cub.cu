// CUB's reduce and radix sort for nvbench: cold measurements only, with new buffers for each point, as in cub.lua.
#include <nvbench/nvbench.cuh>

#include "../cub.cu"
#include "../scramble.cu"

static void cub_point(nvbench::state &state)
{
    const bool sorts = state.get_string("call") == "sort";
    const int n = state.get_int64("n");
    unsigned *in, *out;
    void *scratch;
    size_t bytes = 0;
    NVBENCH_CUDA_CALL(cudaMalloc(&in, n * sizeof *in));
    NVBENCH_CUDA_CALL(cudaMalloc(&out, n * sizeof *out));
    NVBENCH_CUDA_CALL(call_cub(sorts, nullptr, bytes, in, out, n, nullptr));
    NVBENCH_CUDA_CALL(cudaMalloc(&scratch, bytes));
    scramble(in, n, nullptr);
    state.exec(nvbench::exec_tag::no_batch,
               [&](nvbench::launch &launch) { call_cub(sorts, scratch, bytes, in, out, n, launch.get_stream()); });
    NVBENCH_CUDA_CALL(cudaFree(scratch));
    NVBENCH_CUDA_CALL(cudaFree(out));
    NVBENCH_CUDA_CALL(cudaFree(in));
}

NVBENCH_BENCH(cub_point).add_string_axis("call", {"reduce", "sort"}).add_int64_power_of_two_axis("n", {16, 20, 24, 28});
