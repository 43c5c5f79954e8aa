#include "compile/failure.h"

#include <string.h>

#include "base/suggest.h"
#include "compile/kernel_names.h"
#include "compile/library/library.h"
#include "compile/probes.h"

status failure_explain(const compile_request *request, const char *log)
{
    const char *line = probes_first_error(log);
    size_t probe = probes_failed(log);
    if (!log)
        return STATUS_FAILED;
    if (probe == 1 && request->library)
        return library_fail_unknown(request, strstr(line, "error: "));
    if (probe && request->variable)
        return FAIL("%s has no global '%s'", request->file, request->variable);
    /* A message has a limit, which the warnings before the error could fill. */
    return FAIL("%s:\n%s", status_message(), line && line - log > 2000 ? line : log);
}

status failure_unknown_kernel(const compile_request *request, const char *name, const memory_strings *defined,
                              const char *log)
{
    const char *error = strstr(probes_first_error(log), "error: ");
    int length = (int)strcspn(error, "\n");
    MEMORY_AUTO char *overloads = kernel_names_join(defined, name);
    if (strchr(overloads, '('))
        return FAIL("%s has no one kernel '%s'; name %s: %.*s", request->file, name, overloads, length, error);
    MEMORY_AUTO_STRINGS memory_strings names = kernel_names_usable(defined);
    suggest nearest = {.typed = name};
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) != 0)
            suggest_offer(&nearest, names.items[i]);
    return FAIL("%s has no kernel '%s'%s; a template needs its arguments, as in \"name<float>\", and an overload its "
                "parameters, as in \"name(float*)\": %.*s",
                request->file, name, suggest_text(&nearest), length, error);
}
