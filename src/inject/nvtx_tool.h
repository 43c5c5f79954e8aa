/* The library that NVTX loads, through NVTX_INJECTION64_PATH. A program may open ranges before it starts CUDA, and so
   before the injection library exists. This one therefore only keeps each thread's open ranges, and tells a listener.
 */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define NVTX_TOOL_LISTEN "gpulua_nvtx_listen"

typedef struct {
    /* Ranges nest, so one that outlasts an earlier one ends with that and is resumed outside it. `began` is 0 for one
       that begins now. Returns what `end` gets. */
    void *(*begin)(const char *name, int64_t began, bool is_resumed);
    void (*end)(void *begun);
} nvtx_tool_listener;

/* Tells the listener of the calling thread's ranges that it has not heard of, and of those that others have ended. */
typedef void nvtx_tool_catch_up(void);
/* The type of the function NVTX_TOOL_LISTEN. */
typedef nvtx_tool_catch_up *nvtx_tool_listen(const nvtx_tool_listener *listener);

/* Loads that library from another one, and makes this its listener. Returns NULL if it is not there. */
static inline nvtx_tool_catch_up *nvtx_tool_attach(const nvtx_tool_listener *listener)
{
    const char *path = getenv("NVTX_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_LAZY) : NULL;
    nvtx_tool_listen *listen = tool ? (nvtx_tool_listen *)dlsym(tool, NVTX_TOOL_LISTEN) : NULL;
    return listen ? listen(listener) : NULL;
}
