/* The text from which a host function's library is built. */
#include <string.h>

#include "compile/kernel_names.h"
#include "compile/library/library.h"
#include "compile/probes.h"

/* Returns one line that defines gpulua_function. A template among the overloads keeps their result from being deduced,
   so the second gpulua_pick takes it from a call. */
static char *define_function(const char *name, const char *parameters)
{
    if (!*parameters)
        return memory_format("static auto gpulua_function() { return gpulua_any(&%s); }", name);
    return memory_format("template <class... gpulua_A> auto gpulua_pick(void (*)(gpulua_A...), int) -> "
                         "decltype(gpulua_overload<void(gpulua_A...)>::gpulua_any(&%s)) { return &%s; } "
                         "template <class... gpulua_A> auto gpulua_pick(void (*)(gpulua_A...), long) -> "
                         "decltype(%s(gpulua_value<gpulua_A>()...)) (*)(gpulua_A...) { return &%s; } "
                         "static auto gpulua_function() { return gpulua_pick(static_cast<void (*)%s>(nullptr), 0); }",
                         name, name, name, name, parameters);
}

char *library_source(const compile_request *request, bool deep)
{
    const char *name = request->kernels[0];
    int split = (int)kernel_names_base_length(name);
    compile_request unprobed = *request;
    unprobed.kernels = (const char *[]){NULL};
    MEMORY_AUTO char *source = probes_source(&unprobed, deep);
    MEMORY_AUTO char *base = memory_copy(name, (size_t)split);
    MEMORY_AUTO char *definition = define_function(base, name + split);
    return memory_format("#include <gpulua_library.h>\n%s%s\nGPULUA_EXPORT_FUNCTION(%d)\n", source, definition, deep);
}

status library_fail_unknown(const compile_request *request, const char *error)
{
    return FAIL("%s has no function '%s'; a template needs its arguments, as in \"name<float>\", and an overload its "
                "parameters, as in \"name(float *, int)\": %.*s",
                request->file, request->kernels[0], (int)strcspn(error, "\n"), error);
}
