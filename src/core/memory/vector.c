#include "core/memory/vector.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"

/* A vector's name is a stem and an ending. */
static const struct {
    const char *name;
    scalar code;
} stems[] = {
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
static const char *const endings[] = {"1", "2", "3", "4", "4_16a", "4_32a"};

/* The 16-bit floats come only in pairs, and only 8-byte scalars have a choice of alignment. */
static bool exists(const type *lane, const char *ending)
{
    if (lane->code == SCALAR_F16 || lane->code == SCALAR_BF16)
        return strcmp(ending, "2") == 0;
    return !ending[1] || lane->size == 8;
}

static size_t alignment_of(const type *lane, size_t lanes, const char *ending)
{
    if (ending[1])
        return strtoul(ending + strlen("4_"), NULL, 10);
    size_t size = lanes * lane->size;
    return lanes == 3 ? lane->size : size < 16 ? size : 16;
}

static type *make(const char *name, type *lane, const char *ending)
{
    const type_field fields[] = {{.name = "x", lane}, {.name = "y", lane}, {.name = "z", lane}, {.name = "w", lane}};
    size_t lanes = (size_t)(*ending - '0');
    type *made = NULL;
    type_new_struct(&(type_request){fields, lanes, alignment_of(lane, lanes, ending), .vector = name}, &made);
    return made;
}

type *vector_find(const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static type *known[COUNT_OF(stems)][COUNT_OF(endings)];
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        size_t length = strlen(stems[i].name);
        type *lane = type_of_scalar(stems[i].code);
        for (size_t j = 0; j < COUNT_OF(endings) && strncmp(name, stems[i].name, length) == 0; j++) {
            if (strcmp(name + length, endings[j]) != 0 || !exists(lane, endings[j]))
                continue;
            pthread_mutex_lock(&lock);
            type *found = known[i][j] = known[i][j] ? known[i][j] : make(name, lane, endings[j]);
            pthread_mutex_unlock(&lock);
            return found;
        }
    }
    return NULL;
}
