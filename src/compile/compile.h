/* Kernel source to loadable image, through a cache on disk. Needs no device. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/memory.h"
#include "base/status.h"

/* Lists end with NULL. */
typedef struct {
    const char *source;
    const char *file;           /* the name that diagnostics give the source */
    const char *arch;           /* "sm_90" and the like; NULL for the host */
    const char *const *options; /* in NVRTC's spelling, or nvcc's, for which the first is -I with the source's folder */
    const char *const *kernels; /* C++ expressions such as "triad<double>" */
    const char *variable;       /* a global to describe after the kernels, or NULL */
    const char *headers;        /* identifies the contents of the user's headers; NULL bypasses the cache */
    bool nvcc;                  /* in place of NVRTC */
} compile_request;

typedef struct {
    char *image; /* a cubin, or a shared library for the host */
    size_t size;
    char *ptx; /* "" on the host */
    char *log;
    memory_strings symbols;    /* one per kernel */
    memory_strings signatures; /* for signature_parse: one per kernel, then the variable's */
    memory_strings headers;    /* a tool lists the paths of those that it read, and the cache keeps their records */
} compile_result;

typedef struct {
    /* Text that changes whenever the compiler does. The caller frees it. */
    status (*identify)(char **identity);
    /* `source` is the request's with the signature probes after it. On failure `result->log` may be set. */
    status (*run)(const compile_request *request, const char *source, compile_result *result);
} compile_tool;

extern const compile_tool compile_with_nvrtc, compile_with_nvcc, compile_with_cxx;

/* The files of kernels/runtime that a tool includes, in this order, before `source`. The list ends with NULL. */
const char *const *compile_probe_headers(const compile_request *request, const char *source);

/* Diagnostics give this name to the code that gpulua appends to a source. */
#define COMPILE_APPENDIX "<gpulua>"

/* Whether the source that a tool gets already has the effect of this option. */
bool compile_option_in_source(const char *option);

/* Whether an image is machine code for a GPU, and not PTX, a fatbin or a library for the host. */
bool compile_is_cubin(const char *image, size_t size);

status compile_source(const compile_request *request, compile_result *result);
void compile_free(compile_result *result);
