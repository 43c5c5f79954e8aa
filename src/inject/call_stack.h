/* The native call stack of a thread, at a few nanoseconds a frame. */
#pragma once

#include "profile/tree.h"

/* Stacks end before the first frame of the binary that holds this address: an interpreter, whose lines say more. */
void call_stack_stop_at(const void *address);
/* Returns the calling thread's stack, interned in the tree, or NULL if the tree is full. */
const tree_stack *call_stack_capture(void);
/* Frees what the calling thread has learnt. */
void call_stack_forget(void);
