/* Reads what one process of a profiled program has left (profile/process_file.h), and finds the lines of its calls.
   The program may have damaged the file or may still be writing it, so no pointer in it is trusted. */
#pragma once

#include "profile/process_file.h"
#include "program/user_code.h"

typedef struct {
    tree_node node;       /* with the site in the user's code, and no stack. A call that was under way is ended */
    user_place place;     /* which the node's site points into */
    const void *original; /* its address in the process */
    int64_t cut_off;      /* when a call that was under way began, or 0 */
} saved_node;

typedef struct {
    char *path, *bytes;
    size_t size;
    const process_facts *facts;
    const tree_summary *summary;
    saved_node *nodes; /* parents come first */
    size_t count;
} saved_process;

/* Call saved_process_free afterwards, whatever the outcome. `debug` must last until then. */
status saved_process_read(saved_process *self, const char *path, debug_info *debug);
/* Writes its events to the open trace. */
void saved_process_trace(saved_process *self, const char *name);
void saved_process_free(saved_process *self);
