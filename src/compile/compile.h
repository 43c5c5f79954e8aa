/* Compiles kernel source to a loadable image, through a cache on disk. Needs no device. */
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
    const char *const *kernels; /* C++ expressions such as "triad<double>" or "k(int*)", or compile_all_kernels */
    const char *variable;       /* a global to describe after the kernels, or NULL */
    const char *headers;        /* identifies the contents of the user's headers; NULL bypasses the cache */
    bool nvcc;                  /* forces nvcc; if neither is forced, the source decides (compile/whole/choice.h) */
    bool nvrtc;                 /* forces NVRTC */
    bool library;               /* the one name in `kernels` is a host function's, and the image is a shared library */
    bool has_unlisted_headers;  /* the compiler may read some that `headers` does not cover */
    bool host_by_default;       /* inside src/compile: NVRTC takes a function with no execution space as the host's */
} compile_request;

/* An empty list, known by its address, that asks for every kernel that is not a template. */
extern const char *const compile_all_kernels[];

typedef struct {
    char *image; /* a cubin, PTX for a compute_ architecture, or a shared library */
    size_t size;
    char *ptx; /* "" on the host */
    char *log;
    const char *compiler;      /* "nvrtc", "nvcc" or the host's, such as "g++"; not owned */
    memory_strings kernels;    /* the names that were asked for, or found */
    memory_strings symbols;    /* one per kernel */
    memory_strings signatures; /* for signature_parse: one per kernel, then the variable's */
    /* The rest is used only inside src/compile. */
    memory_strings defined; /* every kernel in the image that is not a template, from kernel_names_add */
    memory_strings headers; /* the paths of those that the tool read, which headers_record turns into records */
} compile_result;

typedef struct {
    /* Gives text that changes whenever the compiler does. The caller frees it. */
    status (*identify)(char **identity);
    /* Compiles `source`, which is the request's with the signature probes after it. On failure `result->log` may be
       set. For compile_all_kernels only `result->defined` is wanted, so the tool skips what work it can. */
    status (*run)(const compile_request *request, const char *source, compile_result *result);
} compile_tool;

extern const compile_tool compile_with_nvrtc, compile_with_nvcc, compile_with_cxx;

const compile_tool *compile_tool_for(const compile_request *request);
/* Returns the text that the tool gets, as probes_source does. The caller frees it. */
char *compile_text(const compile_request *request, bool deep);

/* Returns the version in the name of the NVRTC library that would be loaded, or NULL. The caller frees it. */
char *compile_nvrtc_version(void);

/* Whether an image is machine code for a GPU, and not PTX, a fatbin or a library for the host. */
bool compile_is_cubin(const char *image, size_t size);

/* After a success, the caller passes the result to compile_free. */
status compile_source(const compile_request *request, compile_result *result);
void compile_free(compile_result *result);
