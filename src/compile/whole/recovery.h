/* Gets nvcc past the errors that do not concern the device code. */
#pragma once

#include "compile/whole/nvcc_job.h"

/* Compiles gpulua_unit.cu as nvcc_job_compile does. A source that nvcc accepts takes one run, and is not changed. */
status recovery_compile(nvcc_job *self);
