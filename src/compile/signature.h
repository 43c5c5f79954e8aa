/* A kernel's parameters, as kernels/runtime/signature.h describes them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"
#include "runtime/elements.h"

/* Parameter codes beyond the scalars. */
enum { SIGNATURE_BOOL = SCALAR_COUNT, SIGNATURE_CHAR, SIGNATURE_OPAQUE, SIGNATURE_REFERENCE, SIGNATURE_CONSTANT };
enum { SIGNATURE_MOST_PARAMS = 512, SIGNATURE_MOST_BYTES = 32764 };

typedef struct {
    bool pointer;
    int code; /* of the value, or of what it points to */
    size_t size;
    size_t alignment; /* likewise */
    char *spelling;
    bool read_only; /* it points to const */
} signature_param;

typedef struct {
    size_t count;
    signature_param *params;
    unsigned *offsets; /* where each argument lies in a packed block of `bytes` */
    size_t bytes;
} signature;

/* Takes over `param.spelling`. */
void signature_add(signature *list, signature_param param);
status signature_parse(const char *mangled, signature *list);
void signature_free(signature *list);
/* The readable form of a C++ symbol, else a copy of it. The caller frees it. */
char *signature_demangle(const char *symbol);
/* The same for a kernel, without its parameters: "_Z5triadIdEvPT_" gives "triad<double>". */
char *signature_plain_name(const char *symbol);
