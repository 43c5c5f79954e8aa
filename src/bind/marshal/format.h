/* What pack.c and unpack.c agree on.

   A packed value is a tag and its data. A table or function is *new* where it first appears, and its contents come
   later: after the root value, in the order of appearance. Neither side recurses, so depth is unlimited.
   A table's contents are key and value pairs, MARSHAL_NIL, then its metatable. A function's are its upvalues. */
#pragma once

typedef enum {
    MARSHAL_NIL,
    MARSHAL_FALSE,
    MARSHAL_TRUE,
    MARSHAL_INTEGER,
    MARSHAL_FLOAT,
    MARSHAL_STRING,
    MARSHAL_POINTER,
    MARSHAL_C_FUNCTION,
    MARSHAL_OBJECT,
    MARSHAL_NAMED,
    MARSHAL_SENT,   /* followed by its number in the reference table */
    MARSHAL_REPEAT, /* followed by its position among the new values */
    MARSHAL_NEW_TABLE,
    MARSHAL_NEW_FUNCTION,
    MARSHAL_NEW_GLOBALS,  /* has no contents: a worker asks for each global */
    MARSHAL_SAME_UPVALUE, /* an upvalue's position, then the function that shares it */
} marshal_tag;

/* The parts of a reference table, each a table itself. */
enum {
    MARSHAL_NUMBERS = 1, /* value to number; also an upvalue's id to { function, position } */
    MARSHAL_VALUES,      /* number to value */
    MARSHAL_SNAPSHOTS,   /* in a worker, number to what the value held when it arrived */
    MARSHAL_NAMES,       /* in a worker, number to the variable through which it arrived */
};
