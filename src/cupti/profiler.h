/* The state that CUPTI's range profiler, PC sampling and SASS metrics share. */
#pragma once

#include "base/status.h"

/* Loads CUPTI ahead of its use, which takes over 100 ms. A failure is reported at that use. */
void profiler_preload(void);
/* Initialises the state, if that is still to do. */
status profiler_initialise(void);
/* Does so too, and gives the chip name of the GPU with that ordinal. */
status profiler_chip(int gpu, const char **chip);
/* Returns text that changes when CUPTI's library does. The caller frees it. */
char *profiler_identify(void);
/* Detaches CUPTI from the driver, so that it starts afresh at its next use. Once the state has been initialised, CUPTI
   13.0 cannot tell which function a PC sample lies in, unless it knew that function before. The GPUs must be idle, and
   nothing in this process may be tracing or counting. */
status profiler_restart(void);
