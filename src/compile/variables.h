/* The variables of a compiled image that its kernels can write. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    char *symbol;   /* which the loaded module exports */
    int64_t offset; /* of the variable from that symbol */
    size_t bytes;   /* 0 for the symbol's own size */
} variable;

typedef struct {
    variable *items;
    size_t count;
} variables;

/* Lists the variables of a cubin, a library for the host, or PTX that a NUL byte follows. A fatbin gives none. */
variables variables_of(const char *image, size_t size);
void variables_free(variables *list);
