/* Streams a profile's calls and device work to a file in the Trace Event format. Forked processes share the file and
   its buffer, so a child that is killed loses nothing. While no trace is open, the last three do nothing. */
#pragma once

#include "profile/recorder.h"

/* Takes an empty file, which stays the caller's. `label` is NULL, or a few words that need no escapes in JSON. */
status trace_open(int descriptor, const char *label);
bool trace_is_open(void);
/* Writes the rest. If any write has failed, the message is the system's reason. */
status trace_close(void);

/* Later events are those of one more process of a profiled program, whose GPUs have tracks of their own. */
void trace_begin_process(const char *name);

/* Prepares the text of the events of a new node. `keep` returns a copy that lasts as long as the node. */
void trace_describe(tree_node *made, const char *(*keep)(const char *text));
void trace_call(const tree_node *node, int64_t start, int64_t end);
/* Writes the device's work, with an arrow from the time `queued` on the node's thread, unless that is 0. */
void trace_work(const tree_node *node, int64_t queued, const recorder_work *work);
