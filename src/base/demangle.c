#include "base/demangle.h"

#include <string.h>

#include "base/memory.h"

/* From the C++ runtime, whose header is not C. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *outcome); // NOLINT(*-reserved-identifier)

/* The prefix reads __nv_static_LENGTH_, then that many characters and an underscore. */
const char *demangle_without_prefix(const char *symbol)
{
    static const char start[] = "__nv_static_";
    if (strncmp(symbol, start, strlen(start)) != 0)
        return symbol;
    char *rest;
    size_t length = strtoul(symbol + strlen(start), &rest, 10);
    return length < strlen(rest) && rest[length + 1] == '_' ? rest + length + 2 : symbol;
}

char *demangle_symbol(const char *symbol)
{
    symbol = demangle_without_prefix(symbol);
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
