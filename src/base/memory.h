/* Allocations for bookkeeping. They end the process when the heap runs out, so never pass a size that a script
   chose. */
#pragma once

#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* `count` zeroed elements; never NULL. */
__attribute__((returns_nonnull)) void *memory_new(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t size);
/* A copy followed by a NUL byte. */
__attribute__((returns_nonnull)) char *memory_copy(const void *bytes, size_t size);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *memory_format(const char *format, ...);

/* A growing list of strings that it owns, always followed by NULL once it has one. */
typedef struct {
    char **items;
    size_t count;
} memory_strings;

void memory_strings_add(memory_strings *list, char *owned);
/* Adds a copy of each of `strings`, which ends with NULL. Afterwards `items` is not NULL, even if it is empty. */
void memory_strings_add_copies(memory_strings *list, const char *const *strings);
void memory_strings_free(memory_strings *list);

/* These free a local pointer, or a local list, when it goes out of scope. A Lua error would jump past that, so they are
   not for the bindings. */
#define MEMORY_AUTO __attribute__((cleanup(memory_free_pointer)))
#define MEMORY_AUTO_STRINGS __attribute__((cleanup(memory_strings_free)))

static inline void memory_free_pointer(void *local)
{
    free(*(void **)local);
}
