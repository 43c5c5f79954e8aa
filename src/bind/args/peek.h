/* Reads a small table's entries straight from Lua's memory. Walking a launch's configuration with lua_next would cost
   more than all of the launch's other checks. This is the only code that knows Lua's private layout, which every 5.4
   release shares; a build of Lua with another one is noticed at start-up, and then nothing can be peeked at. */
#pragma once

#include <lua.h>

enum { PEEK_MAX = 8 };

typedef struct {
    const char *key;
    size_t key_length;
    lua_Integer integer; /* when `block` is NULL */
    void *block;         /* a userdata's memory */
    size_t block_size;
} peek_entry;

/* Call once, before any other thread starts. */
void peek_check_layout(lua_State *L);
/* The number of entries, or -1 unless the value is a table of at most PEEK_MAX short names whose values are integral
   numbers or userdata with one user value. */
int peek_table(lua_State *L, int index, peek_entry entries[PEEK_MAX]);
