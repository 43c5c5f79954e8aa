#include "base/once.h"

#include "base/memory.h"

status once_run(once *guard, status (*set_up)(void))
{
    pthread_mutex_lock(&guard->lock);
    if (!guard->done) {
        guard->done = true;
        guard->outcome = set_up();
        if (guard->outcome != STATUS_OK)
            guard->message = memory_format("%s", status_message());
    }
    pthread_mutex_unlock(&guard->lock);
    return guard->outcome == STATUS_OK ? STATUS_OK : FAIL_AS(guard->outcome, "%s", guard->message);
}
