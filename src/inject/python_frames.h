/* Each Python thread's stack of frames that run the user's own code. The interpreter keeps it up to date, with the GIL
   held. A call to the driver reads it without the GIL: waiting for that there could deadlock, since the caller may hold
   a lock that the GIL's holder wants. */
#pragma once

#include "inject/python_api.h"
#include "profile/tree.h"

/* These need the GIL. The first two do nothing for a library's frame. */
void python_frames_enter(py *frame);
void python_frames_leave(py *frame);
/* Gives the thread with that identifier the stack that ends in this frame, or for NULL an empty one. */
void python_frames_reset(unsigned long identifier, py *innermost);
/* In a forked child, in place of all others: lets go of the calling thread's frames, so that their locals can die. */
void python_frames_release_in_child(void);

/* Returns the line that the calling thread is at, or NULL. PyTorch's threads for a backward pass get that of the
   thread which waits for them. */
const tree_site *python_frames_site(void);
