#include "compile/signature.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* From the C++ runtime, whose header is not C. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *outcome); // NOLINT(*-reserved-identifier)

char *signature_demangle(const char *symbol)
{
    char *readable = strncmp(symbol, "_Z", 2) == 0 ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    return readable ? readable : memory_format("%s", symbol);
}

char *signature_plain_name(const char *symbol)
{
    char *name = signature_demangle(symbol);
    if (strncmp(name, "void ", 5) == 0)
        memmove(name, name + 5, strlen(name) - 4);
    int depth = 0;
    for (char *at = name + strlen(name); at-- > name && (depth > 0 || *at == ')');) {
        depth += (*at == ')') - (*at == '(');
        *at = '\0';
    }
    return name;
}

void signature_add(signature *list, signature_param param)
{
    size_t alignment = param.pointer ? sizeof(void *) : param.alignment;
    size_t offset = (list->bytes + alignment - 1) / alignment * alignment;
    list->params = memory_resize(list->params, list->count + 1, sizeof *list->params);
    list->offsets = memory_resize(list->offsets, list->count + 1, sizeof *list->offsets);
    list->params[list->count] = param;
    list->offsets[list->count++] = (unsigned)offset;
    list->bytes = offset + param.size;
}

/* Reads "12ul, " and moves past it. */
static size_t take_number(char **at)
{
    size_t number = strtoul(*at, at, 10);
    *at += strspn(*at, "ul");
    *at += strspn(*at, ", ");
    return number;
}

/* Reads up to the bracket that closes the enclosing template. */
static char *take_type(char **at)
{
    const char *start = *at;
    for (int depth = 0; **at && (depth > 0 || **at != '>'); ++*at)
        depth += (**at == '<') - (**at == '>');
    size_t length = (size_t)(*at - start);
    return memory_copy(start, length - (length > 0 && start[length - 1] == ' '));
}

status signature_parse(const char *mangled, signature *list)
{
    static const char marker[] = "gpulua::param<";
    *list = (signature){0};
    char *text = signature_demangle(mangled);
    status outcome = strstr(text, "gpulua::list<") ? STATUS_OK : FAIL("cannot read the signature %s", text);
    for (char *at = strstr(text, marker); at; at = strstr(at, marker)) {
        at += strlen(marker);
        signature_param param;
        param.pointer = take_number(&at);
        param.code = (int)take_number(&at);
        param.size = take_number(&at);
        param.alignment = take_number(&at);
        param.spelling = take_type(&at);
        signature_add(list, param);
    }
    free(text);
    return outcome;
}

void signature_free(signature *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->params[i].spelling);
    free(list->params);
    free(list->offsets);
    *list = (signature){0};
}
