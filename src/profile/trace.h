/* Streams a profile's calls and device work to a file in the Trace Event format. Forked processes share the file and
   its buffer, so a child that is killed loses nothing. While no trace is open, the last three do nothing. */
#pragma once

#include "profile/recorder.h"

/* The path must not depend on the working folder. */
status trace_open(const char *path);
bool trace_is_open(void);
/* Also reports a failure of any earlier write. */
status trace_close(void);

/* Prepares the text of the events of a new node. */
void trace_describe(tree_node *made);
void trace_call(const tree_node *node, int64_t start, int64_t end);
/* Writes the device's work, with an arrow from the time `queued` on the node's thread. */
void trace_work(const tree_node *node, int64_t queued, const recorder_work *work);
