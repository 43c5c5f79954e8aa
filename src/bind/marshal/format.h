/* What pack.c and unpack.c agree on.

   A packed value is a tag and its data. A table or function is *new* where it first appears, and its contents come
   later: after the root value, in the order of appearance. Neither side recurses, so depth is unlimited.
   A table's contents are key and value pairs, COPY_NIL, then its metatable. A function's are its upvalues. */
#pragma once

typedef enum {
    COPY_NIL,
    COPY_FALSE,
    COPY_TRUE,
    COPY_INTEGER,
    COPY_FLOAT,
    COPY_STRING,
    COPY_POINTER,
    COPY_C_FUNCTION,
    COPY_OBJECT,
    COPY_NAMED,
    COPY_SENT,  /* its number in the link */
    COPY_AGAIN, /* its place among this value's new ones */
    COPY_NEW_TABLE,
    COPY_NEW_FUNCTION,
    COPY_NEW_GLOBALS,  /* has no contents */
    COPY_SAME_UPVALUE, /* a function, then which of its upvalues */
} copy_tag;

/* The parts of a link, which are tables. */
enum {
    COPY_NUMBERS = 1, /* value to number; also an upvalue's id to { function, position } */
    COPY_VALUES,      /* number to value */
    COPY_SHADOWS,     /* in a worker, number to what the value held when it arrived */
    COPY_NAMES,       /* in a worker, number to the variable through which it arrived */
};
