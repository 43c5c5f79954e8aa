/* A stand-in driver, CUPTI and runtime in one library, for testing the injection library without a GPU. Its cuInit
   loads that library as the real one does. A kernel "runs" for exactly as many nanoseconds as its first argument says.
 */
#pragma once

#include <cupti.h>

typedef struct {
    CUpti_ActivityKind kind;
    const char *name;
    unsigned grid, block;
    CUpti_ActivityMemcpyKind direction;
    uint64_t bytes, nanoseconds;
} traced_work;

typedef struct {
    CUpti_CallbackId id;
    CUpti_CallbackData data;
    uint64_t user_data;
    CUresult result;
} traced_call;

void traced_enter(traced_call *call, CUpti_CallbackId id, const void *parameters, const char *symbol);
CUresult traced_leave(traced_call *call, CUresult result);
/* Queues work after all earlier work, and gives it a record. */
void traced_queue(const traced_call *call, const traced_work *work);
void traced_make_graph_node(void);
void traced_load_module(CUcontext context, const char *cubin, size_t bytes);
void traced_wait(void);
/* Loads the library of CUDA_INJECTION64_PATH at the first call, as cuInit does. */
CUresult traced_inject(void);

#define ENTER(function, symbol, ...) \
    traced_call call; \
    const function##_params parameters = {__VA_ARGS__}; \
    traced_enter(&call, CUPTI_DRIVER_TRACE_CBID_##function, &parameters, symbol)

/* Defines a function that only returns success. */
#define SUCCEEDS(name) \
    int succeeding_##name(void) __asm__(#name); \
    int succeeding_##name(void) \
    { \
        return 0; \
    }
