/* Kernels, copies and fills on the host device. */
#pragma once

#include "backend/backend.h"
#include "profile/recorder.h"

/* Does the work on this thread, and charges its time to the tag's call. A launch's arguments need no alignment. */
void work_perform(backend_work work, recorder_tag tag);

status work_launch(void *context, void *stream, const backend_launch *wanted);
status work_copy(void *context, void *stream, const copy_job *wanted);
status work_elements(void *context, void *stream, const elements_job *wanted);
