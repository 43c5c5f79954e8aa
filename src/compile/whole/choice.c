#include "compile/whole/choice.h"

#include <fnmatch.h>
#include <string.h>

#include "base/files.h"
#include "base/toolkit.h"
#include "compile/cache.h"
#include "compile/diagnostics.h"
#include "compile/discovery.h"
#include "compile/probes.h"
#include "compile/tools/nvlink.h"

/* The errors that may come from what NVRTC lacks, in a source that has no host code. nvcc includes CUDA's runtime
   header and much of the C and C++ libraries in every source, and these are the forms of their names. */
static const char *const lacks[] = {"*open source file*",
                                    "identifier \"cuda*",
                                    "identifier \"CU*",
                                    "identifier \"_*",
                                    "identifier \"*_t\"*",
                                    "identifier \"*_MAX*",
                                    "identifier \"*_MIN*",
                                    "identifier \"*_BIT\"*",
                                    "identifier \"M_*",
                                    "identifier \"offsetof*",
                                    "namespace \"std\" has*",
                                    "*\"::\" must be a class*",
                                    "*(declared at line * of */cuda_prelude.h)*",
                                    "*entities*namespace \"std\"*"};

bool choice_is_open(const compile_request *request)
{
    return request->arch && !request->nvcc && !request->nvrtc && !request->library;
}

static status compile_relocatable(compile_request request, compile_result *result)
{
    MEMORY_AUTO_STRINGS memory_strings options = {0};
    memory_strings_add_copies(&options, request.options);
    memory_strings_add(&options, memory_format("-rdc=true"));
    request.options = (const char *const *)options.items;
    return discovery_compile(&request, result);
}

/* A source that sets -rdc itself keeps its choice. */
static bool wants_relocatable(const compile_request *request, const char *log)
{
    for (const char *const *option = request->options; *option; option++)
        if (strncmp(*option, "-rdc", strlen("-rdc")) == 0 || strstr(*option, "-relocatable-device-code"))
            return false;
    return nvlink_is_needed(log);
}

static status compile_forced(const compile_request *request, compile_result *result)
{
    status outcome = discovery_compile(request, result);
    return outcome == STATUS_FAILED && wants_relocatable(request, result->log) ? compile_relocatable(*request, result)
                                                                               : outcome;
}

/* Whether an error lies in one of the toolkit's headers, or in a standard one, whose name has no extension. */
static bool is_in_library(const compile_request *request, diagnostic error)
{
    MEMORY_AUTO char *file = memory_copy(error.place.file, error.place.length), *toolkit = toolkit_find_headers();
    return strcmp(file, request->file) != 0 && !probes_own_file(file) &&
           (!strchr(files_name(file), '.') || (toolkit && strncmp(file, toolkit, strlen(toolkit)) == 0));
}

static bool may_be_a_lack(const compile_request *request, diagnostic error)
{
    MEMORY_AUTO char *message = memory_copy(error.message, strcspn(error.message, "\n"));
    for (size_t i = 0; i < COUNT_OF(lacks); i++)
        if (fnmatch(lacks[i], message, 0) == 0)
            return true;
    return is_in_library(request, error) || diagnostics_mentions(error, "cuda::std::");
}

/* Asks NVRTC to take functions with no execution space as the host's, as nvcc does. It then refuses each of them. */
static bool has_host_code(compile_request request)
{
    compile_result strict = {0};
    request.host_by_default = true;
    discovery_list(request, &strict);
    bool found = strict.log && strstr(strict.log, "limit reached");
    for (diagnostic error = {0}; !found && strict.log && diagnostics_next(strict.log, &error);)
        found = diagnostics_says(error, "A function") && diagnostics_says(error, "JIT mode") &&
                !is_in_library(&request, error) && !diagnostics_mentions(error, "constexpr");
    compile_free(&strict);
    return found;
}

/* Whether nvcc may build what NVRTC has refused with this log. The usual failures of a tuning run's variants are
   final: an assertion, an #error, or a limit that ptxas enforces. `is_program` if host code has been found already. */
static bool is_worth_nvcc(const compile_request *request, const char *log, bool is_program)
{
    diagnostic first = {0};
    if (strncmp(log, "nvrtc: error", strlen("nvrtc: error")) == 0) /* an option, which may be nvcc's */
        return !strstr(log, "gpu-architecture");
    if (!diagnostics_next(log, &first))
        return (strstr(log, "Unresolved extern") || strstr(log, "nvlink")) && (is_program || has_host_code(*request));
    if (probes_failed(log) || diagnostics_says(first, "static assertion failed"))
        return false;
    if (diagnostics_says(first, "#error"))
        return is_in_library(request, first);
    return is_program || may_be_a_lack(request, first) || has_host_code(*request);
}

/* Returns the key of an empty entry. It says that a variant of the source had the errors in NVRTC's log, and that nvcc
   had the first of them too. */
static hash shared_error_key(const compile_request *request, const char *log)
{
    hash key = hash_string(hash_string(HASH_START, GPULUA_VERSION), "errors");
    for (diagnostic each = {0}; diagnostics_next(log, &each);)
        key = hash_bytes(key, each.place.file, strcspn(each.place.file, "\n"));
    key = hash_string(hash_string(hash_string(key, request->source), request->headers), request->arch);
    for (const char *const *option = request->options; *option; option++)
        key = probes_source_has(*option) ? key : hash_string(key, *option);
    return key;
}

static bool is_cached(hash key)
{
    compile_result entry = {0};
    bool found = cache_load(key, &entry);
    compile_free(&entry);
    return found;
}

/* NVRTC's later errors may be in host code, so only its first is shown. */
static status fail_in_both(const compile_request *request, diagnostic error)
{
    return FAIL("%s does not compile:\n%.*s", request->file, (int)(error.end - error.place.file), error.place.file);
}

/* Tries nvcc after NVRTC has failed with `log`. */
static status try_nvcc(compile_request *request, const char *log, compile_result *result)
{
    diagnostic first = {0};
    MEMORY_AUTO char *error =
        diagnostics_next(log, &first) ? memory_copy(first.place.file, strcspn(first.place.file, "\n")) : NULL;
    bool has_all_errors = error && !strstr(log, "Compilation terminated");
    bool remembers = has_all_errors && request->headers && !request->has_unlisted_headers;
    if (remembers && is_cached(shared_error_key(request, log)))
        return fail_in_both(request, first);
    request->nvcc = true;
    status outcome = compile_forced(request, result);
    if (outcome == STATUS_UNAVAILABLE)
        return FAIL("%s does not compile with NVRTC, and host code needs nvcc (%s):\n%s", request->file,
                    status_message(), log);
    if (outcome != STATUS_FAILED || !error || !result->log || !strstr(result->log, error))
        return outcome;
    if (remembers)
        cache_store(shared_error_key(request, log), &(compile_result){"", 0, "", "", .kernels = {0}});
    return fail_in_both(request, first);
}

/* Tries NVRTC again, for relocatable code. If that fails too, the last failure's message stands. */
static status try_relocatable_last(compile_request *request, compile_result *result)
{
    MEMORY_AUTO char *message = memory_format("%s", status_message());
    request->nvcc = false;
    status outcome = compile_relocatable(*request, result);
    return outcome == STATUS_FAILED ? FAIL("%s", message) : outcome;
}

/* To NVRTC every launch is a child launch. So where the source has what may be host code, nvcc goes first. */
status choice_compile(compile_request *request, compile_result *result)
{
    if (!choice_is_open(request))
        return compile_forced(request, result);
    status outcome = discovery_compile(request, result);
    bool launches = outcome == STATUS_FAILED && wants_relocatable(request, result->log);
    bool is_program = launches && has_host_code(*request);
    if (launches && !is_program)
        outcome = compile_relocatable(*request, result);
    if (outcome != STATUS_FAILED || !result->log)
        return outcome;
    MEMORY_AUTO char *message = memory_format("%s", status_message()), *log = memory_format("%s", result->log);
    outcome = is_worth_nvcc(request, log, is_program) ? try_nvcc(request, log, result) : FAIL("%s", message);
    return outcome == STATUS_FAILED && wants_relocatable(request, log) ? try_relocatable_last(request, result)
                                                                       : outcome;
}
