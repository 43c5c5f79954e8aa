#include "compile/probes.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compile/kernel_names.h"

/* Diagnostics give this name to the probes, which gpulua appends to a source. */
#define PROBES "<gpulua>"

/* Leaves out members.h, which takes 5 ms to compile, where no kernel can have a struct parameter of the user's. */
const char *const *probes_headers(const compile_request *request, const char *source)
{
    static const char *const all[] = {"type_layout.h", "members.h", "signature.h", NULL};
    static const char *const fewer[] = {"type_layout.h", "signature.h", NULL};
    if (request->kernels == compile_all_kernels)
        return fewer;
    for (const char *const *option = request->options; *option; option++)
        if (strstr(*option, "-include"))
            return all;
    return strstr(source, "struct") || strstr(source, "class") || strstr(source, "include") ? all : fewer;
}

/* A macro such as N or T is defined in the text, since on the command line it would also rewrite the preludes and
   NVRTC's built-in header. NDEBUG and names that begin with _ are meant for those headers, and stay options. */
bool probes_source_has(const char *option)
{
    return (strncmp(option, "-D", 2) == 0 || strncmp(option, "-U", 2) == 0) && isalpha((unsigned char)option[2]) &&
           strncmp(option + 2, "NDEBUG", 6) != 0;
}

static void put_macros(FILE *out, const char *const *options)
{
    fputs("#line 1 \"<defines>\"\n", out);
    for (; *options; options++) {
        if (!probes_source_has(*options))
            continue;
        const char *name = *options + 2, *equals = strchr(name, '=');
        fprintf(out, "#undef %.*s\n", (int)strcspn(name, "=("), name);
        if (name[-1] == 'D')
            fprintf(out, "#define %.*s %s\n", (int)strcspn(name, "="), name, equals ? equals + 1 : "1");
    }
}

char *probes_address(const char *name)
{
    int length = (int)kernel_names_base_length(name);
    return name[length] ? memory_format("static_cast<void (*)%s>(&%.*s)", name + length, length, name)
                        : memory_format("&%s", name);
}

char *probes_source(const compile_request *request, bool deep)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    put_macros(out, request->options);
    fputs("#line 1 \"", out);
    for (const unsigned char *c = (const unsigned char *)request->file; *c; c++)
        fprintf(out, *c == '"' || *c == '\\' || *c < ' ' ? "\\%03o" : "%c", *c);
    fprintf(out, "\"\n%s\n\n#line 1 \"" PROBES "\"\n", request->source);
    MEMORY_AUTO_STRINGS memory_strings addresses = {0};
    size_t count = 0;
    for (; request->kernels[count]; count++) {
        memory_strings_add(&addresses, probes_address(request->kernels[count]));
        fprintf(out, "using gpulua_probe_%zu = decltype(gpulua_kernel<%d>(%s));\n", count, deep,
                addresses.items[count]);
    }
    if (request->variable)
        fprintf(out, "using gpulua_probe_%zu = gpulua_variable<decltype((%s))>;\nGPULUA_EXPORT_VARIABLE(%zu)\n", count,
                request->variable, count);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "GPULUA_EXPORT_KERNEL(%zu, %s)\n", i, addresses.items[i]);
    fclose(out);
    return text;
}

bool probes_own_file(const char *file)
{
    return strncmp(file, PROBES, strlen(PROBES)) == 0 || strncmp(file, PROBES_CONFLICT, strlen(PROBES_CONFLICT)) == 0;
}

const char *probes_first_error(const char *log)
{
    const char *line = log ? strstr(log, "error: ") : NULL;
    while (line && line > log && line[-1] != '\n')
        line--;
    return line;
}

/* An error "at end of source" is the source's own, such as a missing brace. */
size_t probes_failed(const char *log)
{
    const char *line = probes_first_error(log);
    if (!line || strncmp(line, PROBES, strlen(PROBES)) != 0 || strstr(log, "at end of"))
        return 0;
    return strtoul(line + strlen(PROBES) + 1, NULL, 10);
}
