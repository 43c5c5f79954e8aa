/* The Lua types, one to a file, and the functions that those files offer to each other and to the layer above. The
   types share this header because they refer to each other in a circle: a context makes buffers, which name their
   context. The prefix is bind_, since the core has buffer_, stream_ and the like. */
#pragma once

#include "bind/args/handle.h"
#include "bind/args/stack.h"
#include "core/graph/graph.h"
#include "core/memory/buffer.h"
#include "counters/session.h"

extern const handle_type bind_device, bind_context, bind_stream, bind_event, bind_struct, bind_buffer, bind_kernel,
    bind_bound, bind_session, bind_graph, bind_flow, bind_token, bind_tensor_map, bind_host_function, bind_bound_call,
    bind_texture, bind_surface;

/* Methods and gpu.* functions that are defined beside the type that they make. */
int bind_context_alloc(lua_State *L);
int bind_context_wrap(lua_State *L);
int bind_context_stream(lua_State *L);
int bind_context_counters(lua_State *L);
int bind_context_capture(lua_State *L);
int bind_context_tasks(lua_State *L);
int bind_context_texture(lua_State *L);
int bind_context_surface(lua_State *L);
int bind_context_set_limits(lua_State *L);
int bind_copy(lua_State *L);
int bind_new_struct(lua_State *L);
int bind_chip_passes(lua_State *L);

/* alloc.c: pushes a new buffer, or raises. When memory runs out, it collects garbage and tries again. */
int bind_allocate(lua_State *L, context *owner, const buffer_request *request);
/* host_function.c: the native function that compiles and loads one. */
int bind_compile_host_function(lua_State *L);
/* limits.c: pushes context.limits. */
void bind_push_limits(lua_State *L, context *of);

/* device.c: sets sm_clock, memory_clock, power and throttle in the table on top of the stack. */
void bind_set_readings(lua_State *L, const backend_readings *readings);

/* session.c: pushes a list of { name, description, unit } for the counters of a chip, or else of a device, that match
   the pattern at that stack index. */
int bind_list_counters(lua_State *L, int pattern, const device *of, const char *chip);
/* session.c: pushes a table of a session's last values, by event name. */
int bind_push_counts(lua_State *L, const session *self);

/* graph.c: the __call and dot methods, which graphs and flows share. The second frees the drawing. */
int bind_run_graph(lua_State *L, const object_class *class);
int bind_push_dot(lua_State *L, graph_drawing *drawing, status drawn);
