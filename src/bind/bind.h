/* The Lua types, and the functions that one binding offers to another. */
#pragma once

#include "bind/args/handle.h"
#include "compile/compile.h"
#include "core/graph/graph.h"
#include "counters/session.h"

extern const handle_type bind_device, bind_context, bind_stream, bind_event, bind_struct, bind_buffer, bind_module,
    bind_kernel, bind_bound, bind_session, bind_graph, bind_flow, bind_token, bind_tensor_map;

/* The module "gpulua", and "gpulua.native" and "gpulua.recorder", which are for the Lua half alone. */
int bind_open_gpulua(lua_State *L);
int bind_open_native(lua_State *L);
int bind_open_recorder(lua_State *L);

/* Calls a function of the Lua half, loaded on first use, with the whole stack as its arguments. */
int bind_forward(lua_State *L, const char *module_name, const char *function);
/* nil for a negative number, which stands for one that the device does not have. */
void bind_push_known(lua_State *L, int64_t number);
/* These set a field of the table on top of the stack. A NULL string leaves it out. */
void bind_set_string(lua_State *L, const char *key, const char *value);
void bind_set_integer(lua_State *L, const char *key, int64_t value);
/* Pushes a list of { name, description, unit } that a catalog fills. */
int bind_list_counters(lua_State *L, int pattern, const device *of, const char *chip);

/* Sets sm_clock, memory_clock, power and throttle in the table on top of the stack. */
void bind_set_readings(lua_State *L, const backend_readings *readings);
/* Raises for a NULL cubin. */
int bind_push_sass(lua_State *L, const char *cubin, size_t size, const char *symbol);
/* Pushes a session's last values, by name. */
int bind_push_counts(lua_State *L, const session *self);
/* The methods that graphs and flows share. The second erases the drawing. */
int bind_run_graph(lua_State *L, const object_class *class);
int bind_push_dot(lua_State *L, graph_drawing *drawing, status drawn);

/* Waits for every context, and has a profile take in the records of their work. It pushes nothing. */
int bind_settle(lua_State *L);

int bind_context_alloc(lua_State *L);
int bind_context_wrap(lua_State *L);
int bind_buffer_tensor_map(lua_State *L);
int bind_context_stream(lua_State *L);
int bind_context_counters(lua_State *L);
int bind_context_capture(lua_State *L);
int bind_context_tasks(lua_State *L);
int bind_copy(lua_State *L);
int bind_new_struct(lua_State *L);
int bind_parallel_for(lua_State *L);
int bind_chip_passes(lua_State *L);
int bind_sass(lua_State *L);
int bind_compile(lua_State *L);
int bind_compile_module(lua_State *L);
int bind_load_module(lua_State *L);
int bind_encode_json(lua_State *L);
int bind_decode_json(lua_State *L);
int bind_measure(lua_State *L);
