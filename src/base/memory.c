#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *required(void *block)
{
    if (!block) {
        fputs("gpulua: out of host memory\n", stderr);
        _Exit(1);
    }
    return block;
}

void *memory_new(size_t count, size_t size)
{
    return required(calloc(count ? count : 1, size));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return required(reallocarray(block, count ? count : 1, size));
}

char *memory_copy(const void *bytes, size_t size)
{
    return memcpy(memory_new(size + 1, 1), bytes, size);
}

char *memory_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return required(length < 0 ? NULL : text);
}

void memory_strings_add(memory_strings *list, char *owned)
{
    list->items = memory_resize(list->items, list->count + 2, sizeof(char *));
    list->items[list->count++] = owned;
    list->items[list->count] = NULL;
}

void memory_strings_add_copies(memory_strings *list, const char *const *strings)
{
    list->items = list->items ? list->items : memory_new(1, sizeof(char *));
    for (; *strings; strings++)
        memory_strings_add(list, memory_format("%s", *strings));
}

void memory_strings_free(memory_strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (memory_strings){0};
}
