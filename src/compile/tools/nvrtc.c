/* Compiles for CUDA devices with NVRTC, which is loaded at the first compile. */
#include <nvrtc.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/once.h"
#include "base/toolkit.h"
#include "compile/compile.h"
#include "compile/includes.h"
#include "compile/kernel_names.h"
#include "compile/probes.h"
#include "compile/tools/build_dir.h"
#include "compile/tools/nvlink.h"
#include "compile/tools/stand_ins.h"

#define FUNCTIONS(X) \
    X(nvrtcAddNameExpression) \
    X(nvrtcCompileProgram) \
    X(nvrtcCreateProgram) \
    X(nvrtcDestroyProgram) \
    X(nvrtcGetCUBIN) \
    X(nvrtcGetCUBINSize) \
    X(nvrtcGetErrorString) \
    X(nvrtcGetLoweredName) \
    X(nvrtcGetPTX) \
    X(nvrtcGetPTXSize) \
    X(nvrtcGetProgramLog) \
    X(nvrtcGetProgramLogSize)

static struct {
#define X(name) __typeof__(name) *(name);
    FUNCTIONS(X)
#undef X
} api;

#define LIBRARY "libnvrtc.so." GPULUA_CUDA_MAJOR

static status load(void)
{
    const toolkit_symbol symbols[] = {
#define X(name) {#name, &api.name},
        FUNCTIONS(X)
#undef X
    };
    return toolkit_open(LIBRARY, "libnvrtc-builtins.so.*", symbols, COUNT_OF(symbols));
}

/* Identifies NVRTC by its file. nvrtcVersion lacks the patch level, and would load 100 MB even for a cache hit. */
static status identify(char **identity)
{
    MEMORY_AUTO char *path = toolkit_find_library(LIBRARY), *headers = toolkit_find_headers();
    *identity =
        files_identify((const char *[]){path ? path : "", headers, NULL}, (const char *[]){"NVRTC_APPEND_FLAGS", NULL});
    return STATUS_OK;
}

char *compile_nvrtc_version(void)
{
    MEMORY_AUTO char *path = toolkit_find_library(LIBRARY), *real = path ? realpath(path, NULL) : NULL;
    const char *suffix = real ? strstr(files_name(real), ".so.") : NULL;
    return suffix ? memory_format("%s", suffix + strlen(".so.")) : NULL;
}

static memory_strings list_options(const compile_request *request, const char *source)
{
    memory_strings options = {0};
    if (request->kernels == compile_all_kernels) { /* unoptimised PTX is enough */
        memory_strings_add(&options,
                           memory_format("-arch=compute_%s", request->arch + strcspn(request->arch, "0123456789")));
        memory_strings_add(&options, memory_format("-Ofc=max"));
    } else {
        memory_strings_add(&options, memory_format("-arch=%s", request->arch));
    }
    if (!request->host_by_default) /* cuda.h and many users' headers declare functions with no execution space */
        memory_strings_add(&options, memory_format("-default-device"));
    memory_strings_add(&options, memory_format("-include=%s/kernels/runtime/cuda_prelude.h", files_root()));
    for (const char *const *name = probes_headers(request, source); *name; name++)
        memory_strings_add(&options, memory_format("-include=%s/kernels/runtime/%s", files_root(), *name));
    for (const char *const *option = request->options; *option; option++)
        if (!probes_source_has(*option))
            memory_strings_add(&options, memory_format("%s", *option));
    memory_strings_add(&options, memory_format("-I%s/kernels/runtime/include", files_root()));
    MEMORY_AUTO char *headers = toolkit_find_headers();
    if (headers) {
        memory_strings_add(&options, memory_format("-I%s", headers));
        memory_strings_add(&options, memory_format("-I%s/cccl", headers));
    }
    return options;
}

/* Lists the headers that NVRTC may have read, the toolkit's among them, since it does not tell. */
static void list_headers(const char *source, const memory_strings *options, memory_strings *paths)
{
    *paths = includes_find(source, (const char *const *)options->items, stand_ins).paths;
    for (size_t i = 0; i < options->count; i++)
        if (strncmp(options->items[i], "-include=", strlen("-include=")) == 0)
            memory_strings_add(paths, memory_format("%s", options->items[i] + strlen("-include=")));
}

static char *fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                   nvrtcResult (*get)(nvrtcProgram, char *), size_t *size)
{
    *size = 0;
    get_size(program, size);
    char *bytes = memory_new(*size + 1, 1);
    if (*size)
        get(program, bytes);
    return bytes;
}

/* Removes remarks, and warnings that a macro of cuda_prelude.h was redefined, as libcu++ does with INFINITY. */
static void drop_prelude_warnings(char *log)
{
    char *to = log;
    for (const char *from = log; *from;) {
        const char *gap = strstr(from, "\n\n");
        size_t length = gap ? (size_t)(gap - from) + 2 : strlen(from);
        bool ours = memmem(from, length, "warning #47-D", 13) && memmem(from, length, "cuda_prelude.h)", 15);
        if (!ours && strncmp(from, "Remark: ", 8) != 0)
            to = (char *)memmove(to, from, length) + length;
        from += length;
    }
    *to = '\0';
}

/* Gives the symbols of the kernels, and then of the signatures, which is the order of the name expressions. */
static status lower(nvrtcProgram program, const memory_strings *expressions, compile_result *result)
{
    for (size_t i = 0; i < expressions->count; i++) {
        const char *name;
        if (api.nvrtcGetLoweredName(program, expressions->items[i], &name) != NVRTC_SUCCESS)
            return FAIL("NVRTC gave no symbol for %s", expressions->items[i]);
        memory_strings_add(i < result->kernels.count ? &result->symbols : &result->signatures,
                           memory_format("%s", name));
    }
    return STATUS_OK;
}

static status build(nvrtcProgram program, const compile_request *request, const char *source,
                    const memory_strings *expressions, compile_result *result)
{
    for (size_t i = 0; i < expressions->count; i++)
        api.nvrtcAddNameExpression(program, expressions->items[i]);
    MEMORY_AUTO_STRINGS memory_strings options = list_options(request, source);
    nvrtcResult code = api.nvrtcCompileProgram(program, (int)options.count, (const char *const *)options.items);
    if (code == NVRTC_SUCCESS && request->headers)
        list_headers(request->source, &options, &result->headers);
    size_t size;
    result->log = fetch(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog, &size);
    drop_prelude_warnings(result->log);
    if (code == NVRTC_ERROR_COMPILATION)
        return FAIL("%s does not compile%s", request->file, request->nvrtc ? " with NVRTC" : "");
    if (code != NVRTC_SUCCESS)
        return FAIL("cannot compile %s for %s (%s)", request->file, request->arch, api.nvrtcGetErrorString(code));
    result->ptx = fetch(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX, &size);
    kernel_names_add_ptx(&result->defined, result->ptx);
    result->image = fetch(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN, &result->size);
    if (result->size == 0) { /* a compute_ architecture: the driver compiles the PTX when it loads it */
        free(result->image);
        result->image = memory_copy(result->ptx, size);
        result->size = size;
    }
    return lower(program, expressions, result);
}

/* Adds a header for nvrtcCreateProgram, under its real path. */
static void add_as_text(const char *path, const char *const *options, memory_strings *names, memory_strings *texts)
{
    MEMORY_AUTO char *real = realpath(path, NULL), *text = NULL;
    if (real && files_read(path, &text, &(size_t){0}) == STATUS_OK) {
        memory_strings_add(names, memory_format("%s", real));
        memory_strings_add(texts, includes_with_real_paths(text, path, options));
    }
}

/* A header of the user's own goes before a stand-in for the C++ library. */
static void add_stand_ins(const char *const *options, memory_strings *names, memory_strings *texts)
{
    for (const includes_stand_in *each = stand_ins; each->name; each++) {
        if (strstr(each->text, "namespace std") && includes_has_text_file(each->name, options))
            continue;
        memory_strings_add(names, memory_format("%s", each->name));
        memory_strings_add(texts, memory_format("%s", each->text));
    }
}

/* NVRTC cannot read a file that has a byte-order mark. If one of the user's headers does, NVRTC gets them all as text.
   It finds such a header only by the exact name in the #include, so every #include is given the header's real path. */
static nvrtcResult create(const compile_request *request, const char *source, nvrtcProgram *program)
{
    MEMORY_AUTO_STRINGS memory_strings names = {0}, texts = {0};
    includes users = includes_find(source, request->options, NULL);
    add_stand_ins(request->options, &names, &texts);
    for (size_t i = 0; users.has_byte_order_mark && i < users.paths.count; i++)
        add_as_text(users.paths.items[i], request->options, &names, &texts);
    MEMORY_AUTO char *rewritten =
        users.has_byte_order_mark ? includes_with_real_paths(source, NULL, request->options) : NULL;
    memory_strings_free(&users.paths);
    return api.nvrtcCreateProgram(program, rewritten ? rewritten : source, request->file, (int)names.count,
                                  (const char *const *)texts.items, (const char *const *)names.items);
}

static status run(const compile_request *request, const char *source, compile_result *result)
{
    static once loaded = ONCE_INIT;
    TRY(once_run(&loaded, load));
    nvrtcProgram program;
    nvrtcResult code = create(request, source, &program);
    if (code != NVRTC_SUCCESS)
        return FAIL("cannot start NVRTC: %s", api.nvrtcGetErrorString(code));
    MEMORY_AUTO_STRINGS memory_strings expressions = {0};
    for (const char *const *name = request->kernels; *name; name++)
        memory_strings_add(&expressions, probes_address(*name));
    for (size_t i = 0; i < result->kernels.count + (request->variable != NULL); i++)
        memory_strings_add(&expressions, memory_format("&gpulua_signature<%zu, gpulua_probe_%zu>", i, i));
    status outcome = build(program, request, source, &expressions, result);
    api.nvrtcDestroyProgram(&program);
    return outcome == STATUS_OK ? nvlink_link(request, result) : outcome;
}

const compile_tool compile_with_nvrtc = {identify, run};
