/* Each Python thread's stack of frames that run the user's own code. The interpreter keeps it up to date, with the GIL
   held. A call to the driver reads it without the GIL: waiting for that there could deadlock, since the caller may hold
   a lock that the GIL's holder wants. */
#pragma once

#include "inject/python_api.h"
#include "profile/tree.h"

/* These need the GIL. */
bool python_frames_is_users(py *code);
/* Do nothing for a frame that is not the user's. */
void python_frames_enter(py *frame);
void python_frames_leave(py *frame);
/* Gives the thread with that identifier the stack that ends in this frame, or for NULL an empty one. */
void python_frames_reset(unsigned long identifier, py *innermost);

/* Returns the line that the calling thread is at, or NULL. */
const tree_site *python_frames_site(void);
