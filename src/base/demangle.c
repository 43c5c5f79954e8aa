#include "base/demangle.h"

#include <string.h>

#include "base/memory.h"

/* From the C++ runtime, whose header is not C. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *outcome); // NOLINT(*-reserved-identifier)

/* In relocatable code, nvcc puts a length and an id of the file before the symbol of a static kernel. */
static const char *without_file_id(const char *symbol)
{
    static const char prefix[] = "__nv_static_";
    char *end = NULL;
    size_t length = strncmp(symbol, prefix, strlen(prefix)) == 0 ? strtoul(symbol + strlen(prefix), &end, 10) : 0;
    return length && length < strlen(end) && strlen(end) - length > 2 ? end + 1 + length + 1 : symbol;
}

char *demangle_symbol(const char *symbol)
{
    symbol = without_file_id(symbol);
    char *readable = strncmp(symbol, "_Z", 2) == 0 ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    return readable ? readable : memory_format("%s", symbol);
}

char *demangle_kernel_name(const char *symbol)
{
    char *name = demangle_symbol(symbol);
    if (strncmp(name, "void ", 5) == 0)
        memmove(name, name + 5, strlen(name) - 4);
    int depth = 0;
    for (char *at = name + strlen(name); at-- > name && (depth > 0 || *at == ')');) {
        depth += (*at == ')') - (*at == '(');
        *at = '\0';
    }
    return name;
}
