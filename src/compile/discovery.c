#include "compile/discovery.h"

#include <string.h>

#include "compile/cache.h"
#include "compile/diagnostics.h"
#include "compile/failure.h"
#include "compile/kernel_names.h"
#include "compile/probes.h"

static const char *const no_kernels[] = {NULL};

static status run_tool(const compile_request *request, bool deep, compile_result *result)
{
    compile_free(result);
    memory_strings_add_copies(&result->kernels, request->kernels);
    MEMORY_AUTO char *source = compile_text(request, deep);
    return compile_tool_for(request)->run(request, source, result);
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

/* Whether the first error is one that NVRTC or nvcc would report with any probes and at any level of optimisation. */
static bool is_source_wrong(const char *log)
{
    diagnostic first = {0};
    return log && diagnostics_next(log, &first) && !probes_own_file(first.place.file) &&
           !strstr(first.place.file, "/kernels/runtime/") && !diagnostics_next_user(first, &(diagnostics_place){0});
}

/* The quick compile fails for a few valid sources and options, so such a failure is checked by a full compile. */
status discovery_list(compile_request request, compile_result *result)
{
    request.headers = NULL;
    status outcome = run(request, compile_all_kernels, result);
    return outcome == STATUS_FAILED && !is_source_wrong(result->log) ? run(request, no_kernels, result) : outcome;
}

/* Returns the name of an extern "C" kernel with its namespace, which the symbol lacks, or NULL if it has none. The
   compiler tells the namespace when it complains of a conflicting declaration. */
static char *qualified_name(compile_request request, const char *name)
{
    MEMORY_AUTO char *source =
        memory_format("%s\n\n#line 1 \"" PROBES_CONFLICT "\"\nextern \"C\" __global__ void %s(struct gpulua_other *);",
                      request.source, name);
    compile_result conflict = {0};
    request.source = source;
    run(request, no_kernels, &conflict);
    const char *complaint = conflict.log ? strstr(conflict.log, PROBES_CONFLICT) : NULL;
    MEMORY_AUTO char *qualified = kernel_names_in_log(complaint ? complaint : "", name);
    compile_free(&conflict);
    return strchr(qualified, ':') ? memory_format("%s", qualified) : NULL;
}

static void replace(char **item, char *text)
{
    free(*item);
    *item = text;
}

static void remove_at(memory_strings *list, size_t index)
{
    free(list->items[index]);
    memmove(list->items + index, list->items + index + 1, (list->count-- - index) * sizeof *list->items);
}

/* The kernels to compile: what a script calls each one, and what its probe does. */
typedef struct {
    memory_strings names, probes;
    memory_strings defined; /* from a listing */
    bool were_listed;       /* the names come from `defined`, and not from the script */
} wanted;

/* Changes a probe that has failed, and returns false if there is nothing to try. A kernel that shares its name with a
   host function or a template needs its parameters. An overload whose types cannot be named from outside is dropped. */
static bool mend(const compile_request *request, wanted *self, size_t i)
{
    const char *probe = self->probes.items[i], *spelled = kernel_names_find_only(&self->defined, probe);
    char *qualified = NULL;
    if (spelled && strcmp(spelled, probe) != 0) {
        replace(&self->probes.items[i], memory_format("%s", spelled));
    } else if (self->were_listed && strchr(probe, '(')) {
        remove_at(&self->names, i);
        remove_at(&self->probes, i);
    } else if (self->were_listed && !strchr(probe, ':') && (qualified = qualified_name(*request, probe))) {
        replace(&self->names.items[i], memory_format("%s", qualified));
        replace(&self->probes.items[i], qualified);
    } else {
        return false;
    }
    return true;
}

static void list_once(const compile_request *request, wanted *self)
{
    compile_result listed = {0};
    if (self->defined.items)
        return;
    discovery_list(*request, &listed);
    memory_strings_add_copies(&self->defined,
                              listed.defined.count ? (const char *const *)listed.defined.items : no_kernels);
    compile_free(&listed);
}

/* Compiles the kernels in `self->names`, and frees `self`. */
static status run_wanted(const compile_request *request, wanted self, compile_result *result)
{
    memory_strings_add_copies(&self.probes, (const char *const *)self.names.items);
    status outcome;
    while ((outcome = run(*request, (const char *const *)self.probes.items, result)) == STATUS_FAILED) {
        size_t i = probes_failed(result->log) - 1;
        if (i >= self.names.count || request->library) {
            outcome = failure_explain(request, result->log);
            break;
        }
        list_once(request, &self);
        if (!mend(request, &self, i)) {
            outcome = failure_unknown_kernel(request, self.names.items[i], &self.defined, result->log);
            break;
        }
    }
    memory_strings_free(&result->kernels);
    result->kernels = self.names;
    memory_strings_free(&self.probes);
    memory_strings_free(&self.defined);
    return outcome;
}

static bool has_all_defined(const compile_result *result)
{
    MEMORY_AUTO_STRINGS memory_strings names = kernel_names_usable(&result->defined);
    for (size_t i = 0; i < names.count && i < result->kernels.count; i++)
        if (strcmp(names.items[i], result->kernels.items[i]) != 0)
            return false;
    return names.count == result->kernels.count;
}

/* Returns the key of an entry that has only the kernels' names from this text's last compile, with any options. */
static hash names_key(const compile_request *request)
{
    return hash_string(hash_string(hash_string(HASH_START, GPULUA_VERSION), "names"), request->source);
}

void discovery_remember(const compile_request *request, const compile_result *result)
{
    cache_store(names_key(request), &(compile_result){"", 0, "", "", .kernels = result->kernels});
}

/* Compiles every kernel that is not a template. The probes need the kernels' names, so a quick compile lists those
   first. The variants of a tuning run skip it: they try the names that the source had last time, and the result shows
   whether those were right. */
static status run_all(const compile_request *request, compile_result *result)
{
    compile_result last = {0};
    bool has_guess = cache_load(names_key(request), &last);
    status outcome = has_guess ? run(*request, (const char *const *)last.kernels.items, result) : STATUS_FAILED;
    compile_free(&last);
    if (outcome == STATUS_OK && has_all_defined(result))
        return STATUS_OK;
    if (outcome == STATUS_FAILED && !(has_guess && is_source_wrong(result->log)))
        outcome = discovery_list(*request, result);
    if (outcome != STATUS_OK)
        return outcome == STATUS_FAILED ? failure_explain(request, result->log) : outcome;
    wanted all = {.names = kernel_names_usable(&result->defined), .defined = result->defined, .were_listed = true};
    result->defined = (memory_strings){0};
    return run_wanted(request, all, result);
}

status discovery_compile(const compile_request *request, compile_result *result)
{
    if (request->kernels == compile_all_kernels)
        return run_all(request, result);
    wanted named = {0};
    memory_strings_add_copies(&named.names, request->kernels);
    return run_wanted(request, named, result);
}
