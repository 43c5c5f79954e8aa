/* Takes the place of nvtx.c in a build without the CUDA Toolkit. */
#include "profile/nvtx.h"

void nvtx_push(const char *name)
{
}

void nvtx_pop(void)
{
}
