/* The first argument of a launch: { grid or threads, block, shared, cluster, cooperative, programmatic,
   carveout, stream }. */
#pragma once

#include "bind/args/handle.h"
#include "core/kernel/launch.h"

/* Reads that table into the request, whose kernel must be set. It leaves values on the stack. */
void configuration_check(lua_State *L, int index, launch_request *request);
/* Reads a number or { x, y, z }. Missing extents are 1. */
void configuration_dimensions(lua_State *L, int index, const char *what, uint64_t into[3]);
