/* Set-up that runs on first use and whose failure every later caller is told about. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/status.h"

typedef struct {
    pthread_mutex_t lock;
    bool done;
    status outcome;
    char *message;
} once;

#define ONCE_INIT \
    { \
        .lock = PTHREAD_MUTEX_INITIALIZER \
    }

status once_run(once *guard, status (*set_up)(void));
