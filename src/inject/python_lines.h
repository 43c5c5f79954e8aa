/* The Python lines of a profiled program. The interpreter reports each call and return of the user's own functions,
   through sys.monitoring, or before Python 3.12 through a profile hook. */
#pragma once

#include "profile/tree.h"

/* Does nothing in a program with no running interpreter. */
void python_lines_start(void);
/* Returns the line of the user's own code that the calling thread is at, or NULL. It needs no GIL. */
const tree_site *python_lines_site(void);
