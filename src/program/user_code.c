#include "program/user_code.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

/* Shared libraries that are not the user's, by their folder and by their name. */
static const char *const LIBRARY_PATHS[] = {"/usr/lib/*",        "/usr/lib64/*",      "/lib/*",           "/lib64/*",
                                            "*/site-packages/*", "*/dist-packages/*", "*/lib/python3*/*", NULL};
static const char *const LIBRARY_NAMES[] = {"libgpulua-*",    "libcuda.so*",   "libcudart.so*",
                                            "libcupti.so*",   "libcublas*",    "libcudnn*",
                                            "libcufft*",      "libcurand*",    "libcusolver*",
                                            "libcusparse*",   "libcutensor*",  "libnccl*",
                                            "libnvidia-*",    "libnvshmem*",   "libnvhpc*",
                                            "libnvomp.so*",   "libnv[cf].so*", "libacchost.so*",
                                            "libaccdev*.so*", "libacccuda*",   "libgomp*",
                                            "libomp.so*",     "libomptarget*", "libc.so*",
                                            "libstdc++*",     "libgfortran*",  "libmpi.so*",
                                            "libmpi_*",       "libtorch.so",   "libtorch_*",
                                            "libc10*",        "libffi.so*",    NULL};
/* The sources of what compilers and header libraries put in the user's own binary. */
static const char *const LIBRARY_SOURCES[] = {"/usr/include/*",
                                              "/usr/lib/*",
                                              "/usr/lib64/*",
                                              "/usr/local/include/*",
                                              "/usr/local/cuda*/include/*",
                                              "*/include/c++/*",
                                              "*/include/crt/*",
                                              "*/include/cccl/*",
                                              "*/include/cuda_runtime*.h",
                                              "*/include/cuda/std/*",
                                              "*/include/nvtx3/*",
                                              "*/include/thrust/*",
                                              "*/include/cub/*",
                                              "*/include/cutlass/*",
                                              "*/thrust/thrust/*",
                                              "*/cub/cub/*",
                                              "*/libcudacxx/*",
                                              "*/Kokkos_*.hpp",
                                              "*/site-packages/*",
                                              "*/dist-packages/*",
                                              "*.cudafe1.stub.c",
                                              NULL};
/* The same by their functions, where there is no debug information. */
static const char *const LIBRARY_FUNCTIONS[] = {"std::*",     "__gnu_cxx::*", "thrust::*", "cub::*", "cuda::*",
                                                "cutlass::*", "Kokkos::*",    "nvtx*",     "_start", NULL};
/* The entry points of libraries that may be linked statically. All frames inside one are the library's. */
static const char *const STATIC_ENTRIES[] = {
    "cuda[A-Z]*",     "__cuda*",        "cudaError* cuda[A-Z]*", "cublas[A-Z]*", "cufft[A-Z]*", "curand[A-Z]*",
    "cusparse[A-Z]*", "cusolver[A-Z]*", "cudnn[A-Z]*",           "nccl[A-Z]*",   NULL};
/* Is in the names of what nvcc generates for <<<>>>. Those are called by a host function that has the kernel's name and
 * line. */
#define STUB_MARK "__device_stub_"

static bool matches(const char *const *patterns, const char *text)
{
    while (text && *patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return text && *patterns;
}

static bool is_library(const tree_binary *binary)
{
    return !binary->is_main &&
           (matches(LIBRARY_PATHS, binary->path) || matches(LIBRARY_NAMES, files_name(binary->path)));
}

/* Returns a function's name without its scopes and template arguments. The caller frees it. */
static char *bare_name(const char *name)
{
    const char *start = name, *end = name + strcspn(name, "<");
    for (const char *at = name; at < end; at++)
        start = *at == ':' ? at + 1 : start;
    return memory_copy(start, (size_t)(end - start));
}

/* Takes the stub that the frame has called, or NULL, and the symbol of the kernel that is being launched, or NULL. */
static bool is_kernel_on_host(const debug_frame *frame, const char *stub, const char *kernel)
{
    if (frame->symbol && kernel && strcmp(frame->symbol, kernel) == 0)
        return true;
    if (!stub || !frame->function)
        return false;
    MEMORY_AUTO char *bare = bare_name(frame->function), *bare_stub = bare_name(stub);
    MEMORY_AUTO char *plain = memory_format("*" STUB_MARK "*%s", bare),
                     *in_symbol = memory_format("*" STUB_MARK "_Z*%zu%s*", strlen(bare), bare);
    return fnmatch(plain, bare_stub, 0) == 0 || fnmatch(in_symbol, bare_stub, 0) == 0;
}

/* The innermost frames so far of each kind. */
typedef struct {
    user_place with_source; /* has a line, in a file that is here */
    user_place with_line, with_function, with_binary;
    const char *stub; /* the last frame's function, if it is a launch stub */
} candidates;

static void consider(candidates *found, const debug_frame *frame, const char *kernel, user_place place)
{
    const char *called = found->stub;
    found->stub = frame->function && strstr(frame->function, STUB_MARK) ? frame->function : NULL;
    if (found->stub || is_kernel_on_host(frame, called, kernel) || matches(LIBRARY_SOURCES, frame->file))
        return;
    place.site =
        (tree_site){.line = frame->line, .file = frame->line ? frame->file : NULL, .function = frame->function};
    if (place.site.file) {
        place = (user_place){place.site};
        place.site.function = frame->function ? frame->function : "?";
        found->with_source = access(frame->file, F_OK) == 0 ? place : found->with_source;
        found->with_line = found->with_line.site.function ? found->with_line : place;
    } else if (matches(STATIC_ENTRIES, frame->function)) {
        found->with_function = (user_place){0};
    } else if (!found->with_function.site.function && !matches(LIBRARY_FUNCTIONS, frame->function)) {
        found->with_function = place;
    }
    if (!found->with_binary.site.function && place.binary) {
        found->with_binary = place;
        found->with_binary.site.function = files_name(place.binary->path);
    }
}

/* A line whose source is not here comes after a Python line, since it is more likely a library's. */
user_place user_code_find(debug_info *debug, const tree_key *key)
{
    candidates found = {0};
    const char *kernel = key->operation == OP_LAUNCH ? key->symbol : NULL;
    for (size_t i = 0; key->stack && i < key->stack->depth && !found.with_source.site.file; i++) {
        const struct tree_frame *frame = &key->stack->frames[i];
        const debug_place *place =
            frame->binary && !is_library(frame->binary) ? debug_info_find(debug, frame->binary, frame->address) : NULL;
        for (size_t inner = 0; place && inner < place->count && !found.with_source.site.file; inner++)
            consider(&found, &place->frames[inner], kernel,
                     (user_place){.binary = frame->binary, .is_outdated = place->is_outdated});
    }
    if (found.with_source.site.file)
        return found.with_source;
    if (key->site)
        return (user_place){*key->site};
    return found.with_line.site.file           ? found.with_line
           : found.with_function.site.function ? found.with_function
                                               : found.with_binary;
}
