/* A profile's call tree, with totals in each node, in memory of a fixed size. That memory is shared with the processes
   forked later, so it outlives a child that is killed, and the next child adds to it. Lookups take no lock. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"
#include "profile/operation.h"

/* A longer name is cut. */
enum { TREE_MAX_NAME_LENGTH = 1000, TREE_MAX_SYMBOL_LENGTH = 60000 };
/* The most memory that a tree takes. */
enum { TREE_BYTES = 25 << 20 };

typedef struct tree_site {
    struct tree_site *next;
    int line, function_line;
    const char *file, *function;
} tree_site;

/* An executable or a shared library of a profiled program. */
typedef struct {
    int64_t modified; /* in nanoseconds */
    uint8_t is_main;
    char path[];
} tree_binary;

/* The native calls that led to a call, innermost first. */
typedef struct {
    size_t depth;
    struct tree_frame {
        const tree_binary *binary;
        uint64_t address; /* of the calling instruction, as the binary's file has it */
    } frames[];
} tree_stack;

typedef struct {
    struct tree_node *parent; /* NULL for a thread */
    const tree_site *site;    /* or NULL */
    const tree_stack *stack;  /* from tree_intern, or NULL */
    const char *symbol;       /* a kernel's, from tree_intern, in place of the names; or NULL */
    operation operation;
    int number; /* a copy's dimensions, or what tells workers, threads and GPUs apart */
    unsigned grid[3], block[3];
    const char *names[2]; /* either may be NULL */
} tree_key;

/* Times are nanoseconds. Only the node's own thread writes to it, except for what comes from records. */
typedef struct tree_node {
    struct tree_node *next, *later;
    struct tree_node *recent; /* the child that was called last, which a loop calls again */
    tree_key key;
    int thread;
    const char *events[2]; /* for the trace */

    /* The call that is under way. */
    int64_t started; /* 0 if there is none */
    int64_t latest;  /* when a call last began or ended */
    int64_t call_bytes;
    bool worked;

    int64_t calls, inclusive, bytes;
    int64_t queued;   /* operations on a device */
    int64_t cpu_time; /* spent on fills and copies that the calling thread did itself */

    /* From the device's records of its work. `inflated` counts those that ran during a counter pass. */
    int64_t records, inflated;
    int64_t device_time[2]; /* on the host device, and on GPUs */
    int64_t shortest, longest;
    double squares; /* the sum of the records' squared deviations from their mean */
} tree_node;

typedef struct {
    tree_node *first; /* of a list through `later`, in the order of creation, so parents come first */
    int threads;
    atomic_llong merged, omitted; /* calls that found the memory nearly full, and full */
    atomic_llong dropped;         /* by CUPTI */
    atomic_llong unfinished;      /* records of work that had not ended */
    atomic_llong buffers_out;     /* in another program: the buffers of records that CUPTI has not handed back */
    char problem[512];            /* why GPUs were not traced */
} tree_summary;

/* Makes the memory, or empties it. No other thread may be using the tree. */
status tree_reset(void);
/* In place of a reset, puts the tree in TREE_BYTES of zeroed memory. It touches only as many of those as `reserve` has
   agreed to. Returns false if that refuses the first. */
bool tree_attach(void *memory, bool (*reserve)(size_t bytes));
/* NULL before the first reset. */
tree_summary *tree_get_summary(void);

/* These find or add, and return NULL once the memory is full. They call back only to add, with a lock held. */
const tree_site *tree_find_site(const char *file, int line, int function_line, const char *(*function)(void *data),
                                void *data);
/* Equal bytes get the same copy, which a NUL follows. */
const void *tree_intern(const void *bytes, size_t size);
const char *tree_intern_symbol(const char *symbol);
/* Where the memory is nearly full, a new node has no names, grid or block. Well before that, an attached tree's new
   regions lose the numbers in their names, since programs number their steps. */
tree_node *tree_find_node(const tree_key *key, void (*complete)(tree_node *made));
bool tree_has_key(const tree_node *node, const tree_key *key);
/* For `complete`: returns a copy of the text that lasts as long as the node. */
const char *tree_copy_text(const char *text);

/* A reference to a site or a node that stays safe after the tree is reset. 0 is none. */
typedef uint64_t tree_ref;
tree_ref tree_ref_to(const void *part);
/* Returns the site or the node, or NULL if the tree has been reset since. */
void *tree_resolve(tree_ref ref);
