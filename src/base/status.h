/* How everything below the bindings reports failure: a code, and a message kept per thread. */
#pragma once

#include "base/speed.h"

typedef enum {
    STATUS_OK,
    STATUS_FAILED,
    STATUS_NO_MEMORY,   /* worth a retry once garbage has been released */
    STATUS_UNAVAILABLE, /* a valid request that this machine cannot serve */
    STATUS_PENDING,     /* a wait timed out; has no message */
    STATUS_LOST,        /* the context has faulted for good */
    STATUS_INTERRUPTED,
} status;

/* Sets this thread's message. The arguments may include the previous message. */
RARE __attribute__((cold, format(printf, 1, 2))) void status_explain(const char *format, ...);
const char *status_message(void);

#define FAIL_AS(code, ...) (status_explain(__VA_ARGS__), (status)(code))
#define FAIL(...) FAIL_AS(STATUS_FAILED, __VA_ARGS__)

#define TRY(expression) \
    do { \
        status tried = (expression); \
        if (tried != STATUS_OK) \
            return tried; \
    } while (0)
