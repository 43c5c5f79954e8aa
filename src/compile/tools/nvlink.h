/* Links relocatable device code with CUDA's device runtime, which child launches call. */
#pragma once

#include <stdbool.h>

#include "compile/compile.h"

/* Whether a failed compile's log shows that the code must be relocatable. `log` may be NULL. */
bool nvlink_is_needed(const char *log);
/* If the result's image is a relocatable cubin, replaces it with one that a device can load. */
status nvlink_link(const compile_request *request, compile_result *result);
/* Whether some kernel that was compiled launches another. */
bool nvlink_launches_children(const compile_result *built);
/* Returns the symbol that a variable has in the image, which differs for a static one in relocatable code. The caller
   frees it. */
char *nvlink_variable_symbol(const compile_result *built, const char *symbol);
