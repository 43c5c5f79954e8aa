/* The first argument of a launch: { grid or threads, block, shared, cluster, cooperative, stream }. */
#pragma once

#include "bind/args/handle.h"
#include "core/kernel/launch.h"

/* Sets those in the request, whose kernel must be set. */
void configuration_check(lua_State *L, int index, launch_request *request);
/* A number or { x, y, z }. */
void configuration_dimensions(lua_State *L, int index, const char *what, uint64_t into[3]);
