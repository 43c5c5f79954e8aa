/* Stands in for the headers of host libraries that are not installed, such as OpenGL's and MPI's. Those add only names
   of their own, so a kernel either compiles as it would with them, or fails. Any other missing header is an error,
   since its macros and overloads could change a kernel. */
#pragma once

#include <stdbool.h>

#include "compile/tools/build_dir.h"

/* The subfolder of a build folder that has the stand-ins. */
#define HOST_HEADERS_FOLDER "absent"

/* If `log` shows that such a header is missing, writes an empty one, adds a note and returns true. A missing <NAME>
   that lies beside the source, where NVRTC would find it, gets a stand-in that includes it. */
bool host_headers_stand_in(const build_dir *dir, const char *source_folder, const char *log, memory_strings *notes);
