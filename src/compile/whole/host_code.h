/* Leaves out the host code in which nvcc finds errors, so that it can build the device code as it is.

   A host function's body gives way to a call of HOST_CODE_MARK, which is defined nowhere: if that name is in the PTX,
   the function was device code after all. A whole declaration goes only if no other can take its place, so device code
   that needed it no longer compiles. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* Declared in kernels/runtime/nvcc_prelude.h. */
#define HOST_CODE_MARK "gpulua_left_out"

/* Replaces `*text`, which is preprocessed, by one without the host code that has the errors in `log`. Adds a note for
   each such line. Returns whether there was any. */
bool host_code_leave_out(char **text, const char *log, memory_strings *notes);
