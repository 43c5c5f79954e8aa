#include "backend/backend.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

size_t backend_edge_count(const backend_graph *graph)
{
    return graph->count ? graph->nodes[graph->count - 1].first_edge + graph->nodes[graph->count - 1].edge_count : 0;
}

void backend_free_graph(backend_graph *graph)
{
    free(graph->nodes);
    free(graph->edges);
}

bool backend_driver_installed(void)
{
    return access("/proc/driver/nvidia/version", F_OK) == 0 || dlopen("libcuda.so.1", RTLD_LAZY);
}
