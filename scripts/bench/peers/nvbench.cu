// The 16-point sweep for nvbench: cold measurements only, with new buffers for each point, as in sweep.lua.
#include <nvbench/nvbench.cuh>

#include "../copy.cu"

static void copy_point(nvbench::state &state)
{
    const size_t n = state.get_int64("n"), block = state.get_int64("block");
    double *to, *from;
    NVBENCH_CUDA_CALL(cudaMalloc(&to, n * sizeof *to));
    NVBENCH_CUDA_CALL(cudaMalloc(&from, n * sizeof *from));
    NVBENCH_CUDA_CALL(cudaMemset(to, 0, n * sizeof *to));
    NVBENCH_CUDA_CALL(cudaMemset(from, 1, n * sizeof *from));
    state.exec(nvbench::exec_tag::no_batch,
               [&](nvbench::launch &launch) { copy<<<n / block, block, 0, launch.get_stream()>>>(to, from, n); });
    NVBENCH_CUDA_CALL(cudaFree(to));
    NVBENCH_CUDA_CALL(cudaFree(from));
}

NVBENCH_BENCH(copy_point)
    .add_int64_power_of_two_axis("n", {16, 20, 24, 28})
    .add_int64_axis("block", {128, 256, 512, 1024});
