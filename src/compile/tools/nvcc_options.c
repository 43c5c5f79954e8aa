#include "compile/tools/nvcc_options.h"

#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "compile/headers.h"
#include "compile/probes.h"
#include "compile/tools/response_file.h"
#include "compile/whole/host_headers.h"

/* NVRTC's options that nvcc does not know, or does not need, without their dashes. */
static const char *const only_nvrtcs[] = {"builtin-initializer-list",
                                          "builtin-move-forward",
                                          "create-pch",
                                          "default-device",
                                          "device-as-default-execution-space",
                                          "device-float128",
                                          "device-int128",
                                          "device-w",
                                          "dw",
                                          "instantiate-templates-in-pch",
                                          "minimal",
                                          "modify-stack-limit",
                                          "no-cache",
                                          "no-source-include",
                                          "pch",
                                          "pch-dir",
                                          "pch-messages",
                                          "pch-verbose",
                                          "use-pch"};

bool nvcc_options_is_for_preprocessor(const char *option)
{
    return option[0] == '-' && option[1] && strchr("IDU", option[1]);
}

static bool is_named(const char *option, const char *name)
{
    const char *given = option + strspn(option, "-");
    return given > option && strcspn(given, "=") == strlen(name) && strncmp(given, name, strlen(name)) == 0;
}

static void add_option(memory_strings *command, const char *option)
{
    for (size_t i = 0; i < COUNT_OF(only_nvrtcs); i++)
        if (is_named(option, only_nvrtcs[i]))
            return;
    bool is_relocatable = is_named(option, "dc") || is_named(option, "device-c");
    memory_strings_add(command, memory_format("%s", is_relocatable ? "-rdc=true" : option));
}

/* NVRTC lets a kernel call a constexpr function, and the first option lets nvcc do so too. */
void nvcc_options_add(memory_strings *command, const char *const *options)
{
    memory_strings_add(command, memory_format("--expt-relaxed-constexpr"));
    for (const char *const *option = options; *option; option++)
        if (!nvcc_options_is_for_preprocessor(*option))
            add_option(command, *option);
}

/* As with nvcc alone, <NAME> is not sought beside the source, where a program may have that name. */
void nvcc_options_put_users(FILE *out, const compile_request *request)
{
    response_file_put(out, "-iquote", request->options[0] + strlen("-I"));
    for (const char *const *option = request->options + 1; *option; option++)
        if (nvcc_options_is_for_preprocessor(*option) && !probes_source_has(*option))
            response_file_put(out, *option, "");
}

char *nvcc_options_for_preprocessor(const compile_request *request, const char *source, const char *folder)
{
    char *text;
    MEMORY_AUTO char *runtime = memory_format("-include%s/kernels/runtime/", files_root());
    MEMORY_AUTO char *absent = memory_format("%s/" HOST_HEADERS_FOLDER, folder);
    FILE *out = open_memstream(&text, &(size_t){0});
    fputs("-includecuda_runtime.h -MD -MT unit -MF\n", out);
    response_file_put(out, folder, "/" HEADERS_RULE);
    response_file_put(out, runtime, "nvcc_prelude.h");
    for (const char *const *name = probes_headers(request, source); *name; name++)
        response_file_put(out, runtime, *name);
    response_file_put(out, "-idirafter", absent);
    nvcc_options_put_users(out, request);
    fclose(out);
    return text;
}
