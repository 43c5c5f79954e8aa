/* The runs of nvcc on one source, whose files in a build folder are called gpulua_unit. */
#pragma once

#include "compile/compile.h"
#include "compile/tools/build_dir.h"

typedef struct {
    const compile_request *request;
    build_dir dir;
    char *log;            /* of the last run */
    memory_strings notes; /* about what was left out */
} nvcc_job;

bool nvcc_job_stops_at_ptx(const compile_request *request);
/* Compiles the file with that extension, "cu" or "cup", to PTX, and then to a cubin unless it stops there. */
status nvcc_job_compile(nvcc_job *self, const char *input);
/* Gives the source as nvcc's front end gets it, with its macros' definitions. The caller frees it. */
status nvcc_job_preprocess(nvcc_job *self, char **text);
