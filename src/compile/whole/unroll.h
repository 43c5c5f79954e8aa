/* Lets #pragma unroll name a macro under nvcc, whose preprocessor leaves pragmas as they are. */
#pragma once

#include <stdbool.h>

/* Replaces `*text`, which was preprocessed with -dD, by one in which macros are defined only around the unroll pragmas
   that use them. nvcc's front end then expands them. Returns whether there is such a pragma. */
bool unroll_define_macros(char **text);
