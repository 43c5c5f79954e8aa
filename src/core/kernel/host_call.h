/* Calls of a host function, at once or through a bound call that was checked beforehand. A call's work is ordered with
   the rest of a stream's, as a launch is. */
#pragma once

#include "core/kernel/host_function.h"
#include "core/scope.h"

typedef struct {
    host_function *function;
    const unsigned char *arguments; /* laid out by the function's signature */
    object **used;                  /* the function, and the buffers among the arguments */
    size_t used_count;
} host_call;

typedef struct {
    object base;
    host_call call; /* of which it owns the arguments and the list */
    use_set held;
} host_call_bound;

/* The values after a call, laid out by the function's signature. A capture that only records the call has none. */
typedef struct {
    _Alignas(BACKEND_ARGUMENT_ALIGNMENT) unsigned char bytes[SIGNATURE_MAX_BYTES];
    bool exist;
} host_call_results;

extern const object_class host_call_bound_class;

/* Calls the function for the context's default stream. */
status host_call_now(const host_call *call, host_call_results *results);
status host_call_bind(const host_call *call, host_call_bound **made);
/* Calls the function for `on`, or for NULL for the default stream. */
status host_call_run(host_call_bound *self, stream *on, host_call_results *results);
/* Returns the bound call as a body, which is valid while it has a use. */
scope_body host_call_as_body(host_call_bound *self);
