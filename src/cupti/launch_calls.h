/* CUPTI's callbacks for recording another program's kernels: its launches, and what they may use. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

#include "base/status.h"

/* A launch as the program gave it. */
typedef struct {
    CUfunction function; /* which may be a CUkernel */
    const char *symbol;
    CUlaunchConfig configuration;
    bool cooperative; /* whatever the attributes say */
    void **each, **extra;
} launch_calls_launch;

/* A change to an executable graph. At most one of the last five is set; with none, the change is of an unknown kind. */
typedef struct {
    CUgraphExec executable;
    CUgraphNode node;
    CUgraph whole;
    const CUDA_KERNEL_NODE_PARAMS *kernel;
    const CUDA_MEMCPY3D *copy;
    const CUDA_MEMSET_NODE_PARAMS *fill;
    const unsigned *enabled;
} launch_calls_update;

typedef struct {
    /* Brackets every call that may queue work or free memory. At most one of `launch` and `graph` is set. */
    void (*enter)(const launch_calls_launch *launch, CUgraphExec graph);
    void (*leave)(const launch_calls_launch *launch, CUresult result);

    /* The image is valid during the call. */
    void (*image_loaded)(CUcontext context, uint32_t id, const char *cubin, size_t size);
    void (*image_unloaded)(uint32_t id);
    void (*module_loaded)(CUmodule module); /* with NULL before the load */
    /* These follow a call that has succeeded. */
    void (*allocated)(CUdeviceptr address);
    void (*texture_changed)(uint64_t handle, bool is_surface, bool exists);
    void (*capture_changed)(int change);
    void (*graph_built)(CUgraphExec executable, CUgraph from); /* `from` is NULL when it is destroyed */
    void (*graph_updated)(const launch_calls_update *update);
} launch_calls_listener;

/* Subscribes to CUPTI for good. */
status launch_calls_subscribe(const launch_calls_listener *listener);
/* The listener hears no more of this thread's calls, other than of the images that they load. */
void launch_calls_ignore_thread(void);
