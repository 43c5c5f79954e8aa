/* A plan made ready to run: as one graph of the back end's, or on a pool of streams and events. Runs of one runner
   never overlap. The caller keeps two threads from using it at once. */
#pragma once

#include "core/context.h"
#include "core/plan.h"

typedef struct executor executor;

/* It begins with an object, on which the caller gets a handle. */
status executor_new(context *owner, const plan *source, bool on_streams, executor **made);
/* `holder` keeps the plan. The thread's scope, if any, is not told. */
status executor_run(executor *self, object *holder, stream *on);
