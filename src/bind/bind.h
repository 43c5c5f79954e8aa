/* The top layer of the bindings: the modules that a state opens, and their functions that have files of their own. */
#pragma once

#include "bind/args/handle.h"
#include "bind/args/stack.h"
#include "bind/types/types.h"
#include "profile/tree.h"

/* These open the module "gpulua", and "gpulua.native" and "gpulua.recorder", which are for the Lua half alone. */
int bind_open_gpulua(lua_State *L);
int bind_open_native(lua_State *L);
int bind_open_recorder(lua_State *L);

/* profile.c: waits for every context, and lets a running profile collect the records of their work. Pushes nothing. */
int bind_sync_all(lua_State *L);
/* profile.c: push a node of a profile, and set the fields of the table on top that say what a profile lacks. */
void bind_push_node(lua_State *L, const tree_node *node);
void bind_set_losses(lua_State *L, const tree_summary *summary);

/* Pushes a failure's message, or nil for success. */
int bind_push_problem(lua_State *L, status outcome);

extern const luaL_Reg bind_explain_natives[];   /* explain.c */
extern const luaL_Reg bind_file_natives[];      /* files.c */
extern const luaL_Reg bind_program_functions[]; /* program.c */
extern const luaL_Reg bind_recorded_memory_natives[], bind_recorded_launch_natives[];

int bind_digest(lua_State *L);       /* digest.c */
int bind_parallel_for(lua_State *L); /* parallel.c */
int bind_measure(lua_State *L);      /* measure.c */
int bind_pick_points(lua_State *L);  /* search.c */
int bind_encode_json(lua_State *L);  /* json.c */
int bind_decode_json(lua_State *L);
