/* Compares a script's element type with the struct, vector or pointer that a kernel declares. */
#pragma once

#include "core/memory/type.h"

/* Whether a pointer to `code` may point into a buffer of that type. SIGNATURE_OPAQUE takes any. */
bool layout_points_to(int code, const type *of);
/* For a parameter with SIGNATURE_OPAQUE: fails, naming both layouts, unless the kernel reads values of `given` as the
   script wrote them. The message continues a sentence about the parameter. */
status layout_check(signature_param *param, const type *given);
