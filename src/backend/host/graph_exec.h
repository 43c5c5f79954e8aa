/* The host device's graphs. The stream's thread runs a graph, and adds worker threads when several nodes are ready.
   Workers are threads and not TBB tasks, so that nodes overlap however few CPUs there are. */
#pragma once

#include "backend/backend.h"

status graph_exec_build(void *context, const backend_graph *wanted, void **built);
status graph_exec_launch(void *context, void *stream, void *built);
status graph_exec_close(void *context, void *built);
