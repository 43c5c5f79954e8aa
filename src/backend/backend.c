#include "backend/backend.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

/* An engine spends about as long on a short row as a kernel does on hundreds of bytes. */
bool backend_copy_is_pitched(const copy_job *job)
{
    enum { SHORTEST_ROW = 256 };
    if (job->rank == 0 || job->rank > 2 || job->run < SHORTEST_ROW)
        return false;
    for (const uint64_t *const *side = (const uint64_t *[]){job->to_strides, job->from_strides, NULL}; *side; side++)
        if ((*side)[0] > INT32_MAX ||
            (job->rank == 2 && ((*side)[1] % (*side)[0] || (*side)[1] / (*side)[0] < job->counts[0])))
            return false;
    return true;
}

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
