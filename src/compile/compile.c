#include "compile/compile.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/suggest.h"
#include "compile/cache.h"
#include "compile/headers.h"
#include "compile/kernel_names.h"
#include "compile/library.h"
#include "compile/probes.h"
#include "profile/recorder.h"

const char *const compile_all_kernels[] = {NULL};
static const char *const no_kernels[] = {NULL};

static const compile_tool *tool_for(const compile_request *request)
{
    if (request->library)
        return request->arch ? &library_with_nvcc : &library_with_cxx;
    return !request->arch ? &compile_with_cxx : request->nvcc ? &compile_with_nvcc : &compile_with_nvrtc;
}

static char *source_for(const compile_request *request, bool deep)
{
    return request->library ? library_source(request, deep) : probes_source(request, deep);
}

static status make_key(const compile_request *request, hash *key)
{
    MEMORY_AUTO char *identity = NULL;
    TRY(tool_for(request)->identify(&identity));
    MEMORY_AUTO char *source = source_for(request, true);
    /* gpulua's version stands for the options that the tools add, and its folder for the headers that they add. */
    *key = hash_string(hash_string(hash_string(HASH_START, GPULUA_VERSION), files_root()), identity);
    *key = hash_string(hash_string(*key, source), request->headers);
    *key = hash_string(*key, request->kernels == compile_all_kernels ? "all" : "named");
    *key = hash_string(*key, request->arch ? request->arch : "host");
    for (const char *const *option = request->options; *option; option++)
        *key = hash_string(*key, *option);
    return STATUS_OK;
}

static status run_tool(const compile_request *request, bool deep, compile_result *result)
{
    compile_free(result);
    memory_strings_add_copies(&result->kernels, request->kernels);
    MEMORY_AUTO char *source = source_for(request, deep);
    TRY(tool_for(request)->run(request, source, result));
    kernel_names_drop_overloads(&result->defined);
    return STATUS_OK;
}

/* Compiles the request with probes for `kernels`, replacing what `result` held. Asking for a struct's members is an
   error for a few legal structs; the source is then compiled again without asking. */
static status run(compile_request request, const char *const *kernels, compile_result *result)
{
    request.kernels = kernels ? kernels : no_kernels;
    status outcome = run_tool(&request, true, result);
    if (outcome == STATUS_FAILED && result->log && strstr(result->log, "gpulua::described<"))
        return run_tool(&request, false, result);
    return outcome;
}

/* Sets `result->defined` by a quick compile. The quick one fails for a few valid sources and options, so a failure is
   checked by a full compile. */
static status list_kernels(compile_request request, compile_result *result)
{
    request.headers = NULL;
    status outcome = run(request, compile_all_kernels, result);
    return outcome == STATUS_FAILED ? run(request, no_kernels, result) : outcome;
}

/* Returns the name of an extern "C" kernel with its namespace, which the symbol lacks. The compiler tells the
   namespace when it complains of a conflicting declaration. */
static char *qualified_name(compile_request request, const char *name)
{
    MEMORY_AUTO char *source = memory_format(
        "%s\n\n#line 1 \"<conflict>\"\nextern \"C\" __global__ void %s(struct gpulua_other *);", request.source, name);
    compile_result conflict = {0};
    request.source = source;
    run(request, no_kernels, &conflict);
    const char *complaint = conflict.log ? strstr(conflict.log, "<conflict>") : NULL;
    char *qualified = kernel_names_in_log(complaint ? complaint : "", name);
    compile_free(&conflict);
    return qualified;
}

/* Compiles again, with probes for the kernels in `result->defined`. */
static status run_defined(const compile_request *request, compile_result *result)
{
    MEMORY_AUTO_STRINGS memory_strings names = result->defined;
    result->defined = (memory_strings){0};
    status outcome;
    while ((outcome = run(*request, (const char *const *)names.items, result)) == STATUS_FAILED) {
        size_t i = probes_failed(result->log) - 1;
        if (i >= names.count || strchr(names.items[i], ':'))
            break;
        MEMORY_AUTO char *plain = names.items[i];
        names.items[i] = qualified_name(*request, plain);
        if (!strchr(names.items[i], ':'))
            break;
    }
    return outcome;
}

static bool same_names(const memory_strings *a, const memory_strings *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (strcmp(a->items[i], b->items[i]) != 0)
            return false;
    return a->count == b->count;
}

/* Returns the key of an entry that has only the kernels' names from this text's last compile, with any options. */
static hash names_key(const compile_request *request)
{
    return hash_string(hash_string(hash_string(HASH_START, GPULUA_VERSION), "names"), request->source);
}

/* Compiles every kernel that is not a template. The probes need the kernels' names, so a quick compile lists those
   first. The variants of a tuning run skip it: they try the names that the source had last time, and the result shows
   whether those were right. */
static status run_all(const compile_request *request, compile_result *result)
{
    compile_result last = {0};
    status outcome = STATUS_FAILED;
    if (cache_load(names_key(request), &last))
        outcome = run(*request, (const char *const *)last.kernels.items, result);
    compile_free(&last);
    if (outcome == STATUS_OK && same_names(&result->kernels, &result->defined))
        return STATUS_OK;
    TRY(outcome == STATUS_FAILED ? list_kernels(*request, result) : outcome);
    return run_defined(request, result);
}

/* Fails for a name that the compiler does not know as one kernel, and suggests those that it does. */
static status fail_unknown_kernel(const compile_request *request, const char *name, const char *error)
{
    compile_result listed = {0};
    suggest nearest = {.typed = name};
    list_kernels(*request, &listed);
    for (size_t i = 0; i < listed.defined.count; i++)
        if (strcmp(listed.defined.items[i], name) != 0)
            suggest_offer(&nearest, listed.defined.items[i]);
    status outcome =
        FAIL("%s has no kernel '%s'%s; a template needs its arguments, as in \"name<float>\", and overloads "
             "need names of their own: %.*s",
             request->file, name, suggest_text(&nearest), (int)strcspn(error, "\n"), error);
    compile_free(&listed);
    return outcome;
}

/* Sets the message for a compile that has failed. */
static status explain(const compile_request *request, const compile_result *failed)
{
    const char *line = probes_first_error(failed->log);
    size_t probe = probes_failed(failed->log);
    if (probe == 1 && request->library)
        return library_fail_unknown(request, strstr(line, "error: "));
    if (probe && !request->library && probe <= failed->kernels.count)
        return fail_unknown_kernel(request, failed->kernels.items[probe - 1], strstr(line, "error: "));
    if (probe && request->variable)
        return FAIL("%s has no global '%s'", request->file, request->variable);
    /* A message has a limit, which the warnings before the error could fill. */
    return FAIL("%s:\n%s", status_message(), line && line - failed->log > 2000 ? line : failed->log);
}

/* Compiles, and stores the result unless the request bypasses the cache or a header was saved meanwhile. */
static status build(const compile_request *request, hash key, compile_result *result)
{
    bool reads_cpath = tool_for(request) != &compile_with_nvrtc, wants_all = request->kernels == compile_all_kernels;
    struct timespec started;
    clock_gettime(CLOCK_REALTIME, &started);
    status outcome = wants_all ? run_all(request, result) : run(*request, request->kernels, result);
    if (outcome == STATUS_OK && request->headers && headers_record(&result->headers, reads_cpath, started)) {
        cache_store(key, result);
        if (wants_all)
            cache_store(names_key(request), &(compile_result){"", 0, "", "", .kernels = result->kernels});
    }
    return outcome == STATUS_FAILED && result->log ? explain(request, result) : outcome;
}

static status compile(const compile_request *request, compile_result *result)
{
    *result = (compile_result){0};
    TRY(interrupt_check());
    hash key = 0;
    status outcome = request->headers ? make_key(request, &key) : STATUS_OK;
    if (outcome == STATUS_OK && !(request->headers && cache_load(key, result)))
        outcome = build(request, key, result);
    memory_strings_free(&result->headers); /* a module keeps its result, and these may be a thousand */
    if (outcome != STATUS_OK)
        compile_free(result);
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
    memory_strings_free(&result->kernels);
    memory_strings_free(&result->symbols);
    memory_strings_free(&result->signatures);
    memory_strings_free(&result->defined);
    memory_strings_free(&result->headers);
    *result = (compile_result){0};
}
