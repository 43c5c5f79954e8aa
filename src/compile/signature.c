#include "compile/signature.h"

#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"
#include "base/memory.h"

#define PARAM "gpulua::param<"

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

/* Returns the T of the param<T> that `*at` points into, and moves past it. The brackets inside T need not match, as in
   operator<, so its end is found backwards: one > precedes the next parameter, and three end the whole name. */
static char *take_type(char **at)
{
    char *start = *at, *next = strstr(start, ", " PARAM), *end = *at = next ? next : start + strlen(start);
    for (int brackets = next ? 1 : 3; end > start && (brackets > 0 || end[-1] == ' '); end--)
        brackets -= end[-1] == '>';
    return memory_copy(start, (size_t)(end - start));
}

/* Returns the next parameter's type as text. `*at` is in the demangled name, or NULL if that has no more types. */
static char *spell(const signature_param *param, char **at)
{
    *at = *at ? strstr(*at, PARAM) : NULL;
    if (!*at)
        return param->pointer ? memory_format("pointer") : memory_format("%zu-byte value", param->size);
    *at += strlen(PARAM);
    return take_type(at);
}

/* Returns the number in the Ly123E at `*at` and moves past it, or returns 0 if there is none. */
static size_t take_number(char **at)
{
    if (strncmp(*at, "Ly", 2) != 0)
        return 0;
    size_t number = strtoull(*at + 2, at, 10);
    *at += **at == 'E';
    return number;
}

/* Reads an element, less its offset and length, in the order of `head` in kernels/runtime/type_layout.h. */
static void take_element(char **at, signature_member *element)
{
    element->code = (int)take_number(at);
    element->target = (int)take_number(at);
    element->size = take_number(at);
    element->member_count = take_number(at);
    element->members = element->member_count ? memory_new(element->member_count, sizeof *element) : NULL;
    for (size_t i = 0; i < element->member_count; i++) {
        element->members[i].offset = take_number(at);
        element->members[i].length = take_number(at);
        take_element(at, &element->members[i]);
    }
}

/* Decodes a parameter's number, as `packing` in kernels/runtime/signature.h made it. A struct's element is at `*at`. */
static signature_param take_param(char **at, size_t packed)
{
    signature_param param = {.pointer = packed & 1,
                             .code = (int)(packed >> 1 & 0x3F),
                             .read_only = packed >> 7 & 1,
                             .size = packed >> 32,
                             .alignment = packed >> 8 & 0xFFFFFF};
    if (param.code == SIGNATURE_OPAQUE) {
        param.element = memory_new(1, sizeof *param.element);
        param.element->length = 1;
        take_element(at, param.element);
    }
    return param;
}

/* Demangles the name without its numbers, which would use up the demangler's 1024 characters. */
static char *demangle_types(const char *mangled, char *numbers)
{
    char *rest = numbers;
    while (strncmp(rest, "Ly", 2) == 0)
        take_number(&rest);
    MEMORY_AUTO char *shorter = memory_format("%.*s%s", (int)(numbers - mangled), mangled, rest);
    return demangle_symbol(shorter);
}

/* The numbers are mangled as 6layoutIJLy123ELy456EE. Each parameter has one, followed for a struct by its element's. */
status signature_parse(const char *mangled, signature *list)
{
    static const char layout[] = "6layoutIJ";
    *list = (signature){0};
    char *at = strstr(mangled, layout);
    if (!at)
        return FAIL("cannot read the signature %s", mangled);
    at += strlen(layout);
    MEMORY_AUTO char *text = demangle_types(mangled, at);
    char *types = text;
    for (size_t packed; (packed = take_number(&at));) {
        signature_param param = take_param(&at, packed);
        param.spelling = spell(&param, &types);
        signature_add(list, param);
    }
    return STATUS_OK;
}

static void free_members(signature_member *members, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free_members(members[i].members, members[i].member_count);
    free(members);
}

void signature_free(signature *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->params[i].spelling);
        free_members(list->params[i].element, list->params[i].element != NULL);
    }
    free(list->params);
    free(list->offsets);
    *list = (signature){0};
}
