#include "profile/title.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"
#include "base/memory.h"

char *title_subject(const tree_key *key)
{
    if (key->symbol)
        return demangle_kernel_name(key->symbol);
    const char *from = key->names[0], *to = key->names[1];
    if (from && to && strcmp(from, to) != 0)
        return memory_format("%s -> %s", from, to);
    return from || to ? memory_format("%s", from ? from : to) : NULL;
}

static void put_extents(FILE *out, const char *before, const unsigned extents[3])
{
    fprintf(out, "%s%u", before, extents[0]);
    for (int i = 1; i < (extents[2] > 1 ? 3 : extents[1] > 1 ? 2 : 1); i++)
        fprintf(out, "x%u", extents[i]);
}

char *title_of(const tree_key *key)
{
    char *title, *subject = title_subject(key);
    size_t size;
    FILE *out = open_memstream(&title, &size);
    fputs(key->operation == OP_THREAD && !subject ? "script" : operation_name(key->operation), out);
    if (key->number && operation_is(key->operation, OPERATION_MOVES))
        fprintf(out, " %dD", key->number);
    if (subject)
        fprintf(out, " %s", subject);
    if (key->grid[0]) {
        put_extents(out, " <<<", key->grid);
        put_extents(out, ", ", key->block);
        fputs(">>>", out);
    }
    fclose(out);
    free(subject);
    return title;
}
