#include "core/object.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "core/scope.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* The objects that have a resource. Contexts are listed apart, since each row of results waits for all contexts. */
static LIST_HEAD(list, object) contexts, children;
static atomic_size_t alive_count;
static _Atomic uint64_t last_serial;
static _Atomic(object *) queue;

void *object_new(size_t size, const object_class *class, object *context)
{
    object *self = memory_new(1, size);
    *self = (object){.class = class, .counted = self, .context = context, .handles = 1, .references = 1};
    self->site = RECORDER_UNLISTED;
    self->serial = ++last_serial;
    if (context)
        object_ref(context);
    if (class->release) {
        self->references++;
        pthread_mutex_lock(&lock);
        self->closed = context && context->closed;
        self->open_use = !self->closed;
        self->uses = self->open_use + (context != NULL);
        LIST_INSERT_HEAD(context ? &children : &contexts, self, listed);
        alive_count++;
        pthread_mutex_unlock(&lock);
    }
    return self;
}

static void unlist(object *self)
{
    pthread_mutex_lock(&lock);
    LIST_REMOVE(self, listed);
    alive_count--;
    pthread_mutex_unlock(&lock);
    if (self->context)
        object_unuse(self->context);
    object_unref(self);
}

status object_built(object *self, status outcome, void *made)
{
    if (outcome == STATUS_OK) {
        self->complete = true;
        memcpy(made, &self, sizeof(object *));
        object_unuse(self);
    } else {
        unlist(self);
        object_unref(self);
    }
    return outcome;
}

void object_ref(object *self)
{
    self->counted->references++;
}

void object_unref(object *self)
{
    self = self->counted;
    while (self && --self->references == 0) {
        object *context = self->context;
        if (self->class->dispose)
            self->class->dispose(self);
        free(self);
        self = context;
    }
}

static bool try_use(object *self)
{
    int uses = self->uses;
    while (uses > 0 && !atomic_compare_exchange_weak(&self->uses, &uses, uses + 1))
        ;
    return uses > 0;
}

static void enqueue(object *self)
{
    self->queued = queue;
    queue = self;
}

static void end_open_use(object *self)
{
    if (self->open_use && --self->uses == 0)
        enqueue(self);
    self->open_use = false;
}

void object_hold(object *self)
{
    self = self->counted;
    object_ref(self);
    pthread_mutex_lock(&lock);
    self->handles++;
    if (!self->open_use && !self->closed)
        self->open_use = try_use(self);
    pthread_mutex_unlock(&lock);
}

void object_drop(object *self)
{
    self = self->counted;
    pthread_mutex_lock(&lock);
    if (--self->handles == 0)
        end_open_use(self);
    pthread_mutex_unlock(&lock);
    object_unref(self);
}

void object_clear(void *handle)
{
    object **pointer = handle;
    if (*pointer)
        object_drop(*pointer);
    *pointer = NULL;
}

RARE status object_acquire(object *self)
{
    return !object_closed(self) && try_use(self->counted) ? STATUS_OK : FAIL("the %s is closed", self->class->name);
}

void object_retain(object *self)
{
    self->counted->uses++;
}

void object_unuse(object *self)
{
    self = self->counted;
    if (--self->uses == 0) {
        pthread_mutex_lock(&lock);
        enqueue(self);
        pthread_mutex_unlock(&lock);
    }
}

static void close_at(object *self, tree_ref site)
{
    if (site && !self->closed && self->site != RECORDER_UNLISTED)
        self->site = site;
    self->closed = true;
    end_open_use(self);
}

void object_close(object *self)
{
    if (self->counted != self || !self->class->release)
        return;
    tree_ref site = recorder_site();
    pthread_mutex_lock(&lock);
    close_at(self, site);
    pthread_mutex_unlock(&lock);
}

void object_close_children(object *context)
{
    pthread_mutex_lock(&lock);
    for (object *child = LIST_FIRST(&children); child; child = LIST_NEXT(child, listed))
        if (child->context == context)
            close_at(child, context->site);
    pthread_mutex_unlock(&lock);
}

static void abandon_if_child(object *self, void *context)
{
    if (self->context == context && self->class->abandon)
        self->class->abandon(self);
}

void object_abandon_children(object *context)
{
    object_for_each(true, abandon_if_child, context);
}

static void requeue_deferred(object *context)
{
    while (context->deferred) {
        object *waiting = context->deferred;
        context->deferred = waiting->queued;
        enqueue(waiting);
    }
}

void object_count_busy(object *context, int change)
{
    pthread_mutex_lock(&lock);
    context->busy += change;
    if (context->busy == 0)
        requeue_deferred(context);
    pthread_mutex_unlock(&lock);
}

static object *next_to_release(bool force)
{
    pthread_mutex_lock(&lock);
    object *next;
    while ((next = queue)) {
        queue = next->queued;
        if (force || !next->release_waits || next->context->busy == 0)
            break;
        next->queued = next->context->deferred;
        next->context->deferred = next;
    }
    pthread_mutex_unlock(&lock);
    return next;
}

void object_drain(bool force)
{
    if (scope_current && !force)
        return;
    if (force) {
        pthread_mutex_lock(&lock);
        for (object *each = LIST_FIRST(&contexts); each; each = LIST_NEXT(each, listed))
            requeue_deferred(each);
        pthread_mutex_unlock(&lock);
    }
    for (object *next; queue && (next = next_to_release(force));) {
        next->class->release(next);
        unlist(next);
    }
}

size_t object_count(void)
{
    return alive_count;
}

uint64_t object_last_serial(void)
{
    return last_serial;
}

static void collect(const struct list *list, object **into, size_t *count)
{
    for (object *each = LIST_FIRST(list); each; each = LIST_NEXT(each, listed)) {
        if (each->complete) {
            object_ref(each);
            into[(*count)++] = each;
        }
    }
}

object **object_list(bool with_children, size_t *count)
{
    pthread_mutex_lock(&lock);
    size_t room = with_children ? alive_count : 0;
    for (const object *each = LIST_FIRST(&contexts); each && !with_children; each = LIST_NEXT(each, listed))
        room++;
    object **all = memory_new(room, sizeof(object *));
    *count = 0;
    if (with_children)
        collect(&children, all, count);
    collect(&contexts, all, count);
    pthread_mutex_unlock(&lock);
    return all;
}

void object_for_each(bool with_children, void (*visit)(object *, void *), void *data)
{
    size_t count;
    MEMORY_AUTO object **all = object_list(with_children, &count);
    for (size_t i = 0; i < count; i++) {
        visit(all[i], data);
        object_unref(all[i]);
    }
}
