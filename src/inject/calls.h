/* Begins the recorder's calls for the threads of a profiled program, each with the place in its code. */
#pragma once

#include "profile/recorder.h"

void calls_start(bool with_lines);

/* As recorder_enter, for any thread. The call's symbol is not interned, and its stack is not filled in. */
tree_node *calls_enter(recorder_call *call);
/* The same for a region that began at that time, or for 0 now. Only one that begins now has a place. */
tree_node *calls_enter_region(const char *name, int64_t began);

/* Until the next such call, this thread's calls have that site in place of their own, and its copies that variable's
   name. Either may be NULL. */
void calls_set_origin(const tree_site *site, const char *variable);
