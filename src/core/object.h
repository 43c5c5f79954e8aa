/* The one lifetime rule. All Lua states share an object, which has two counts:

   - Its resource lasts while it has *uses*. Being open with at least one handle is one use; queued work, slices, bound
     launches and a context's children have one each. Losing the last use only queues the release, for object_drain.
   - Its struct lasts while it has *references*, so a closed handle can still be recognised and described. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

#include "base/status.h"
#include "profile/recorder.h"

typedef struct object object;

typedef struct {
    const char *name;
    void (*release)(object *self); /* frees the resource; NULL for objects without one, which never close */
    void (*dispose)(object *self); /* frees what the struct points to; optional */
    void (*abandon)(object *self); /* drops uses that could form a cycle, when the context closes; optional */
} object_class;

struct object {
    const object_class *class;
    object *counted; /* itself, or the object that it is a part of and shares its counts with */
    object *context; /* its owner, or NULL */
    uint64_t serial; /* rises with each object that is made */
    atomic_int uses, references;
    atomic_bool closed;
    atomic_bool complete; /* set by object_built, or by the maker of a context; until then object_list leaves it out */
    atomic_bool internal; /* gpulua keeps it for its own use, so gpu.handles and measurements leave it out */
    bool release_waits;   /* releasing would wait for running work, so it is put off while the context is busy */

    /* The script line that a profile charges the release to: where it was closed, or else where it was made. */
    _Atomic tree_ref site;
    /* Guarded by object.c's lock. */
    atomic_bool open_use;
    int handles, busy;
    LIST_ENTRY(object) listed;
    object *queued, *deferred;
};

/* Returns a zeroed struct that begins with an object, on which the caller has a handle. If there is a `context`, the
   object takes over the caller's use of it. Another thread may close that context at any moment, so the object also
   gets an extra use, which prevents its release until object_built. */
void *object_new(size_t size, const object_class *class, object *context);
/* Ends the construction of a context's child, and returns `outcome`. On success `*made` is set to the child. On failure
   the child is freed without `release`, so the constructor must have undone its work. */
status object_built(object *self, status outcome, void *made);

void object_hold(object *self); /* adds a handle */
void object_drop(object *self);
/* `handle` is the address of a pointer to an object, or to nothing. Drops that handle, and sets the pointer to NULL. */
void object_clear(void *handle);
void object_ref(object *self);
void object_unref(object *self);

static inline bool object_closed(const object *self)
{
    self = self->counted;
    return self->closed || (self->context && self->context->closed);
}

/* Takes a use, unless the object is closed. */
status object_acquire(object *self);
/* Takes another use of an object that is known to have one. */
void object_retain(object *self);
void object_unuse(object *self);
/* Gives the status of `call`, which runs with a use of the object. Fails without running it if the object is closed. */
#define OBJECT_USING(self, call) \
    __extension__({ \
        status using_outcome = object_acquire(self); \
        if (using_outcome == STATUS_OK) { \
            using_outcome = (call); \
            object_unuse(self); \
        } \
        using_outcome; \
    })

void object_close(object *self);
void object_close_children(object *context);
void object_abandon_children(object *context);

/* Adds to a context's count of busy streams. At 0, the releases that were put off are queued again. */
void object_count_busy(object *context, int change);
/* Performs the queued releases. Without `force` it does nothing inside a body, and puts off those that would wait. */
void object_drain(bool force);

/* Lists the contexts whose resource exists and, `with_children`, all other such objects. Each has a reference, which
   the caller drops before it frees the list. */
object **object_list(bool with_children, size_t *count);
/* Calls `visit` for each object that object_list gives. */
void object_for_each(bool with_children, void (*visit)(object *, void *), void *data);
size_t object_count(void);
/* Returns the serial of the newest object. */
uint64_t object_last_serial(void);
