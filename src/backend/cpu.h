/* Bulk work on host memory, spread over TBB and finished on return. */
#pragma once

#include "backend/backend.h"

void cpu_elements(const elements_job *job);
void cpu_copy(const copy_job *job);
