/* Ranges for Nsight. They nest on each thread, and cost next to nothing while no tool listens. */
#pragma once

void nvtx_push(const char *name);
void nvtx_pop(void);
