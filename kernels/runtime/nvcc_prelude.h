// This precedes every source whose kernels nvcc compiles.
#pragma once

#include "nanoseconds.h"

// Takes the place of the body of a host function that does not compile. See src/compile/whole/host_code.h.
extern "C" __host__ __device__ __attribute__((noreturn)) void gpulua_left_out();
