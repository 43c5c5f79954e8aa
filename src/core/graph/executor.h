/* A plan made ready to run: as one graph of the back end's, or on a pool of streams and events. Runs of one executor
   never overlap. The caller must not let two threads use it at once. */
#pragma once

#include "core/context.h"
#include "core/plan.h"

typedef struct executor executor;

/* An executor begins with an object, on which the caller gets a handle. */
status executor_new(context *owner, const plan *source, bool on_streams, executor **made);
/* Queues one run. The stream holds `holder`, the owner of the plan. The caller must suspend the thread's scope. */
status executor_run(executor *self, object *holder, stream *on);
