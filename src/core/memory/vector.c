#include "core/memory/vector.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"

/* A vector's name is a prefix and a suffix. */
static const struct {
    const char *name;
    scalar code;
} prefixes[] = {
    {"char", SCALAR_I8},
    {"uchar", SCALAR_U8},
    {"short", SCALAR_I16},
    {"ushort", SCALAR_U16},
    {"int", SCALAR_I32},
    {"uint", SCALAR_U32},
    {"long", SCALAR_I64},
    {"ulong", SCALAR_U64},
    {"longlong", SCALAR_I64},
    {"ulonglong", SCALAR_U64},
    {"float", SCALAR_F32},
    {"double", SCALAR_F64},
    {"half", SCALAR_F16},
    {"__half", SCALAR_F16},
    {"bfloat16", SCALAR_BF16},
    {"nv_bfloat16", SCALAR_BF16},
    {"__nv_bfloat16", SCALAR_BF16},
};
static const char *const suffixes[] = {"1", "2", "3", "4", "4_16a", "4_32a"};

/* Whether CUDA has the vector. 16-bit floats come only in pairs, and only 8-byte lanes have a choice of alignment. */
static bool exists(const type *lane, const char *suffix)
{
    if (lane->code == SCALAR_F16 || lane->code == SCALAR_BF16)
        return strcmp(suffix, "2") == 0;
    return !suffix[1] || lane->size == 8;
}

static size_t alignment_of(const type *lane, size_t lanes, const char *suffix)
{
    if (suffix[1])
        return strtoul(suffix + strlen("4_"), NULL, 10);
    size_t size = lanes * lane->size;
    return lanes == 3 ? lane->size : size < 16 ? size : 16;
}

static type *make(const char *name, type *lane, const char *suffix)
{
    const type_field fields[] = {{.name = "x", lane}, {.name = "y", lane}, {.name = "z", lane}, {.name = "w", lane}};
    size_t lanes = (size_t)(*suffix - '0');
    type *made = NULL;
    type_new_struct(&(type_request){fields, lanes, alignment_of(lane, lanes, suffix), .vector = name}, &made);
    return made;
}

type *vector_find(const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static type *known[COUNT_OF(prefixes)][COUNT_OF(suffixes)];
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t length = strlen(prefixes[i].name);
        type *lane = type_of_scalar(prefixes[i].code);
        for (size_t j = 0; j < COUNT_OF(suffixes) && strncmp(name, prefixes[i].name, length) == 0; j++) {
            if (strcmp(name + length, suffixes[j]) != 0 || !exists(lane, suffixes[j]))
                continue;
            pthread_mutex_lock(&lock);
            type *found = known[i][j] = known[i][j] ? known[i][j] : make(name, lane, suffixes[j]);
            pthread_mutex_unlock(&lock);
            return found;
        }
    }
    return NULL;
}
