/* Tries the builds that a file may need, one after another. */
#include "compile/library/library.h"

#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "compile/library/library_build.h"
#include "compile/tools/nvlink.h"

/* Returns the prelude, with a constant for each of the request's macros that `log` calls undefined. nvcc expands no
   macro in #pragma unroll, but takes a constant there. */
static char *gpu_prelude(const compile_request *request, const char *log)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "#include \"%s/kernels/runtime/nanoseconds.h\"\n", files_root());
    for (const char *const *option = request->options; log && *option; option++) {
        if (strncmp(*option, "-D", 2) != 0 || !strchr(*option, '='))
            continue;
        const char *definition = *option + strlen("-D");
        MEMORY_AUTO char *error =
            memory_format("identifier \"%.*s\" is undefined", (int)strcspn(definition, "="), definition);
        if (strstr(log, error))
            fprintf(out, "constexpr auto %s;\n", definition);
    }
    fclose(out);
    return text;
}

/* Returns an option that a failed build's errors call for and the request lacks, or NULL. Child launches need
   relocatable code, and __device__ lambdas need headers that would double the time of a small build. */
static const char *missing_option(const compile_request *request, const char *log)
{
    bool has_lambdas = false;
    for (const char *const *option = request->options; *option; option++)
        has_lambdas = has_lambdas || strcmp(*option, "--extended-lambda") == 0;
    if (!has_lambdas && log && (strstr(log, "extended-lambda") || strstr(log, "EXTENDED_LAMBDA")))
        return "--extended-lambda";
    return !library_build_is_relocatable(request) && nvlink_is_needed(log) ? "-rdc=true" : NULL;
}

/* Builds again for as long as the errors call for such constants or options. */
static status build_for_gpu(const compile_request *given, const char *source, compile_result *result)
{
    MEMORY_AUTO_STRINGS memory_strings options = {0};
    memory_strings_add_copies(&options, given->options);
    MEMORY_AUTO char *prelude = gpu_prelude(given, NULL), *logs = memory_format("%s", "");
    for (compile_request request = *given;;) {
        request.options = (const char *const *)options.items;
        status outcome = library_build(&request, source, prelude, result);
        if (outcome != STATUS_FAILED)
            return outcome;
        MEMORY_AUTO char *earlier_logs = logs, *earlier_prelude = prelude;
        logs = memory_format("%s%s", earlier_logs, result->log ? result->log : "");
        prelude = gpu_prelude(given, logs);
        const char *option = missing_option(&request, result->log);
        if (option)
            memory_strings_add(&options, memory_format("%s", option));
        else if (strcmp(prelude, earlier_prelude) == 0)
            return outcome;
    }
}

static bool mentions(const char *source, const compile_result *result, const char *word)
{
    return strstr(source, word) || (result->log && strstr(result->log, word));
}

/* Compiles plain C++ as it is. A file that has device code beside it needs the kernels' prelude, whose names a plain
   file may have taken for its own. */
static status build_for_host(const compile_request *request, const char *source, compile_result *result)
{
    status outcome = library_build(request, source, "#define __host__\n#define __device__", result);
    if (outcome != STATUS_FAILED || !(mentions(source, result, "__global__") || mentions(source, result, "__device__")))
        return outcome;
    MEMORY_AUTO char *prelude = memory_format("#include \"%s/kernels/runtime/host_prelude.h\"", files_root());
    outcome = library_build(request, source, prelude, result);
    return outcome == STATUS_FAILED && strstr(request->source, "<<<")
               ? FAIL("%s does not compile on the host: a <<<>>> launch needs a CUDA device", request->file)
               : outcome;
}

static status identify_nvcc(char **identity)
{
    return compile_with_nvcc.identify(identity);
}

static status identify_cxx(char **identity)
{
    return compile_with_cxx.identify(identity);
}

const compile_tool library_with_nvcc = {identify_nvcc, build_for_gpu},
                   library_with_cxx = {identify_cxx, build_for_host};
