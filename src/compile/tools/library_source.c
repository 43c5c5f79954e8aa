/* The text from which a host function's library is built. */
#include <string.h>

#include "compile/kernel_names.h"
#include "compile/probes.h"
#include "compile/tools/library.h"

char *library_source(const compile_request *request, bool deep)
{
    const char *name = request->kernels[0];
    int split = (int)kernel_names_base_length(name);
    compile_request unprobed = *request;
    unprobed.kernels = (const char *[]){NULL};
    MEMORY_AUTO char *source = probes_source(&unprobed, deep);
    MEMORY_AUTO char *scope = memory_format(name[split] ? "gpulua_overload<void%s>::" : "%s", name + split);
    return memory_format("#include <gpulua_library.h>\n%s"
                         "static auto gpulua_function() { return %sgpulua_any(&%.*s); }\n"
                         "GPULUA_EXPORT_FUNCTION(%d)\n",
                         source, scope, split, name, deep);
}

status library_fail_unknown(const compile_request *request, const char *error)
{
    return FAIL("%s has no function '%s'; a template needs its arguments, as in \"name<float>\", and an overload its "
                "parameters, as in \"name(float *, int)\": %.*s",
                request->file, request->kernels[0], (int)strcspn(error, "\n"), error);
}
