/* How gpulua calls a host function in the library that it has built. */
#pragma once

/* What becomes of the result, and of each parameter. */
typedef enum {
    HOST_FUNCTION_VALUE,
    HOST_FUNCTION_UPDATED, /* a reference to a scalar, whose new value is a further result */
    HOST_FUNCTION_STREAM,
    HOST_FUNCTION_NOTHING, /* a result that is dropped, or a parameter that no Lua value can stand for */
} host_function_role;

/* What a function is about to do. */
typedef enum {
    HOST_FUNCTION_SYNCHRONISES,
    HOST_FUNCTION_ALLOCATES,
    HOST_FUNCTION_FREES,
    HOST_FUNCTION_EXITS,
} host_function_action;

/* The functions of the CUDA runtime that do such things, as X(name, action, parameters, arguments). The linker's --wrap
   sends the library's calls of them through host_function.h. */
#define HOST_FUNCTION_WATCHED(X) \
    X(cudaDeviceSynchronize, SYNCHRONISES, (void), ()) \
    X(cudaStreamSynchronize, SYNCHRONISES, (cudaStream_t a), (a)) \
    X(cudaEventSynchronize, SYNCHRONISES, (cudaEvent_t a), (a)) \
    X(cudaMemcpy, SYNCHRONISES, (void *a, const void *b, size_t c, cudaMemcpyKind d), (a, b, c, d)) \
    X(cudaMemcpyFromSymbol, SYNCHRONISES, (void *a, const void *b, size_t c, size_t d, cudaMemcpyKind e), \
      (a, b, c, d, e)) \
    X(cudaMemcpyToSymbol, SYNCHRONISES, (const void *a, const void *b, size_t c, size_t d, cudaMemcpyKind e), \
      (a, b, c, d, e)) \
    X(cudaMalloc, ALLOCATES, (void **a, size_t b), (a, b)) \
    X(cudaMallocAsync, ALLOCATES, (void **a, size_t b, cudaStream_t c), (a, b, c)) \
    X(cudaMallocHost, ALLOCATES, (void **a, size_t b), (a, b)) \
    X(cudaMallocManaged, ALLOCATES, (void **a, size_t b, unsigned c), (a, b, c)) \
    X(cudaMallocPitch, ALLOCATES, (void **a, size_t *b, size_t c, size_t d), (a, b, c, d)) \
    X(cudaHostAlloc, ALLOCATES, (void **a, size_t b, unsigned c), (a, b, c)) \
    X(cudaFree, FREES, (void *a), (a)) \
    X(cudaFreeHost, FREES, (void *a), (a))

typedef struct host_function_call {
    unsigned char *values;   /* the result, and the arguments */
    const unsigned *offsets; /* of each, the result first */
    void (*notify)(struct host_function_call *call, host_function_action action, int exit_status);
    char failure[1024]; /* empty, unless the function has failed */
} host_function_call;

/* The library exports gpulua_entry and gpulua_roles, of these types. The roles are in the order of the offsets. */
typedef void host_function_entry(host_function_call *call);
typedef const host_function_role *host_function_roles(void);
