#include "compile/compile.h"

#include <ctype.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "compile/cache.h"
#include "compile/headers.h"
#include "profile/recorder.h"

/* members.h takes 5 ms to read, which a source is spared if it can have no struct of its own. */
const char *const *compile_probe_headers(const compile_request *request, const char *source)
{
    static const char *const all[] = {"type_layout.h", "members.h", "signature.h", NULL};
    static const char *const fewer[] = {"type_layout.h", "signature.h", NULL};
    for (const char *const *option = request->options; *option; option++)
        if (strstr(*option, "-include"))
            return all;
    return strstr(source, "struct") || strstr(source, "class") || strstr(source, "include") ? all : fewer;
}

/* On the command line, a macro such as N or T would rewrite the preludes and NVRTC's built-in header. Reserved names
   and NDEBUG are meant for those. */
bool compile_option_in_source(const char *option)
{
    return (strncmp(option, "-D", 2) == 0 || strncmp(option, "-U", 2) == 0) && isalpha((unsigned char)option[2]) &&
           strncmp(option + 2, "NDEBUG", 6) != 0;
}

static void put_macros(FILE *out, const char *const *options)
{
    fputs("#line 1 \"<defines>\"\n", out);
    for (; *options; options++) {
        if (!compile_option_in_source(*options))
            continue;
        const char *name = *options + 2, *equals = strchr(name, '=');
        fprintf(out, "#undef %.*s\n", (int)strcspn(name, "=("), name);
        if (name[-1] == 'D')
            fprintf(out, "#define %.*s %s\n", (int)strcspn(name, "="), name, equals ? equals + 1 : "1");
    }
}

/* With `deep`, the probes also ask for the members of structs. */
static char *with_probes(const compile_request *request, bool deep)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    put_macros(out, request->options);
    fputs("#line 1 \"", out);
    for (const unsigned char *c = (const unsigned char *)request->file; *c; c++)
        fprintf(out, *c == '"' || *c == '\\' || *c < ' ' ? "\\%03o" : "%c", *c);
    fprintf(out, "\"\n%s\n\n#line 1 \"" COMPILE_APPENDIX "\"\n", request->source);
    size_t i = 0;
    for (; request->kernels[i]; i++)
        fprintf(out, "using gpulua_probe_%zu = decltype(gpulua_kernel<%d>(&%s));\n", i, deep, request->kernels[i]);
    if (request->variable)
        fprintf(out, "using gpulua_probe_%zu = gpulua_variable<decltype(%s)>;\n", i, request->variable);
    fclose(out);
    return text;
}

static hash hash_runtime_headers(hash key)
{
    static const char *const names[] = {"copy.h",      "cuda_prelude.h",    "elements.h",         "gate.h",
                                        "host_abi.h",  "host_intrinsics.h", "host_prelude.h",     "members.h",
                                        "signature.h", "type_layout.h",     "include/cub/cub.cuh"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *path = memory_format("%s/kernels/runtime/%s", files_root(), names[i]), *bytes;
        size_t size;
        if (files_read(path, &bytes, &size) == STATUS_OK) {
            key = hash_bytes(key, bytes, size);
            free(bytes);
        }
        free(path);
    }
    return key;
}

static status make_key(const compile_tool *tool, const compile_request *request, const char *source, hash *key)
{
    char *identity;
    TRY(tool->identify(&identity));
    /* The compilers' built-in options are part of gpulua, hence its version. */
    *key = hash_runtime_headers(hash_string(hash_string(HASH_START, GPULUA_VERSION), identity));
    free(identity);
    *key = hash_string(hash_string(*key, source), request->headers);
    *key = hash_string(*key, request->arch ? request->arch : "host");
    for (const char *const *option = request->options; *option; option++)
        *key = hash_string(*key, *option);
    return STATUS_OK;
}

/* When the first error lies in a probe, the source compiled and the name asked for is what is wrong. */
static status explain(const compile_request *request, const char *log)
{
    const char *error = strstr(log, "error: "), *line = error;
    while (line && line > log && line[-1] != '\n')
        line--;
    if (line && strncmp(line, COMPILE_APPENDIX, strlen(COMPILE_APPENDIX)) == 0 && !strstr(log, "at end of")) {
        size_t wanted = strtoul(line + strlen(COMPILE_APPENDIX) + 1, NULL, 10), count = 0;
        while (request->kernels[count])
            count++;
        if (wanted >= 1 && wanted <= count)
            return FAIL("%s has no kernel '%s' (a template needs its arguments, as in \"name<float>\", and overloads "
                        "need names of their own): %.*s",
                        request->file, request->kernels[wanted - 1], (int)strcspn(error, "\n"), error);
        if (request->variable)
            return FAIL("%s has no global '%s'", request->file, request->variable);
    }
    /* A message has a limit, which the warnings before the error could fill. */
    return FAIL("%s:\n%s", status_message(), line && line - log > 2000 ? line : log);
}

/* Asking for a struct's members is an error for a few legal structs. The source is then compiled without asking. */
static status run(const compile_tool *tool, const compile_request *request, const char *source, compile_result *result)
{
    status outcome = tool->run(request, source, result);
    if (outcome != STATUS_FAILED || !result->log || !strstr(result->log, "gpulua::described<"))
        return outcome;
    compile_free(result);
    char *shallow = with_probes(request, false);
    outcome = tool->run(request, shallow, result);
    free(shallow);
    return outcome;
}

/* Stores the result too, unless the request bypasses the cache or a header was saved meanwhile. */
static status build(const compile_tool *tool, const compile_request *request, const char *source, hash key,
                    compile_result *result)
{
    bool reads_cpath = tool != &compile_with_nvrtc;
    struct timespec started;
    clock_gettime(CLOCK_REALTIME, &started);
    status outcome = run(tool, request, source, result);
    if (outcome == STATUS_OK && request->headers && headers_record(&result->headers, reads_cpath, started))
        cache_store(key, result);
    return outcome == STATUS_FAILED && result->log ? explain(request, result->log) : outcome;
}

static status compile(const compile_request *request, compile_result *result)
{
    const compile_tool *tool = !request->arch  ? &compile_with_cxx
                               : request->nvcc ? &compile_with_nvcc
                                               : &compile_with_nvrtc;
    *result = (compile_result){0};
    TRY(interrupt_check());
    char *source = with_probes(request, true);
    hash key = 0;
    status outcome = request->headers ? make_key(tool, request, source, &key) : STATUS_OK;
    if (outcome == STATUS_OK && !(request->headers && cache_load(key, result)))
        outcome = build(tool, request, source, key, result);
    memory_strings_free(&result->headers); /* a module keeps its result, and these may be a thousand */
    if (outcome != STATUS_OK)
        compile_free(result);
    free(source);
    return outcome;
}

bool compile_is_cubin(const char *image, size_t size)
{
    return size >= sizeof(Elf64_Ehdr) && memcmp(image, ELFMAG, SELFMAG) == 0 &&
           (unsigned char)image[offsetof(Elf64_Ehdr, e_machine)] == EM_CUDA;
}

status compile_source(const compile_request *request, compile_result *result)
{
    return RECORDED(compile(request, result), OP_COMPILE, {files_name(request->file)});
}

void compile_free(compile_result *result)
{
    free(result->image);
    free(result->ptx);
    free(result->log);
    memory_strings_free(&result->symbols);
    memory_strings_free(&result->signatures);
    memory_strings_free(&result->headers);
    *result = (compile_result){0};
}
