/* The memory that a measurement's bodies were given, as it was before they ran. footprint.h decides what to save. */
#pragma once

#include "measure/snapshot.h"

/* Memory whose address was read before the measurement. It has a use of the owner. */
typedef struct {
    snapshot_region region;
    bool here; /* by the measuring thread. Another thread may be at work on its own */
} inputs_exposure;

/* What the bodies of one measurement share, since they may share buffers. */
typedef struct {
    pthread_mutex_t lock; /* guards the snapshot and the footprints, for a body's workers */
    snapshot original;
    inputs_exposure *exposures;
    size_t exposure_count;
    uint64_t last_serial; /* later objects were made by a body */
    size_t saves;         /* how often it has had to stop and save */
    stream *own_stream;   /* or NULL. A body that is under way may be holding the default one */
} inputs_state;

void inputs_open(inputs_state *inputs);
/* Lists the context's memory whose address has been read. */
void inputs_find_exposures(inputs_state *inputs, const context *owner);
void inputs_close(inputs_state *inputs);
/* Saves every buffer of the context, so that no call has to stop for one, unless they have more than `max_bytes`. */
status inputs_save_all(inputs_state *inputs, const context *owner, size_t max_bytes);

/* Whether an object is older than the measurement. */
bool inputs_include(const inputs_state *inputs, const object *item);
/* Copies what has been added to the snapshot. A body may be under way. */
status inputs_save_added(inputs_state *inputs);
