#include "core/graph/array_observer.h"

#include "base/memory.h"
#include "core/capture.h"
#include "core/graph/flow.h"
#include "core/kernel/callee.h"
#include "core/kernel/launch.h"
#include "core/memory/tensor_map.h"
#include "core/memory/texture.h"

/* One traversal of the objects that some work uses. Starts as zeros. */
typedef struct {
    array_access *accesses;
    size_t count, capacity;
    use_set pending, followed; /* what pointers in memory lead to. A chain of them may be too long for recursion */
    bool several_steps;
} walk;

static const array_access library_call = {{0, UINT64_MAX}, .writes = true, .if_exposed = true};

static void add(walk *self, array_access access)
{
    if (self->count == self->capacity) {
        self->capacity = 2 * self->capacity + 16;
        self->accesses = memory_resize(self->accesses, self->capacity, sizeof access);
    }
    self->accesses[self->count++] = access;
}

static void visit(walk *self, object *item, bool writes);

static void visit_pointees(walk *self, object *owner, buffer_pointees *pointees)
{
    if (pointees->any && !use_set_contains(&self->followed, owner)) {
        use_set_retain(&self->followed, owner);
        buffer_list_pointees(pointees, owner, &self->pending);
    }
}

static void visit_buffer(walk *self, const buffer *of, const array_object *through, bool writes)
{
    uint64_t begin = (uintptr_t)of->address;
    add(self, (array_access){{begin, begin + of->bytes}, .through = through, .writes = writes});
    visit_pointees(self, of->owner, of->pointees);
}

/* Takes each word of some arguments for an address that the script may have passed as a number. */
static void visit_words(walk *self, const unsigned char *bytes, size_t size)
{
    for (uint64_t at = 0, word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        add(self, (array_access){{word, word + 1}, .writes = true, .if_exposed = true});
    }
}

static void visit_values(walk *self, const signature *params, const unsigned char *arguments)
{
    for (size_t i = 0; i < params->count; i++)
        if (!params->params[i].pointer)
            visit_words(self, arguments + params->offsets[i], params->params[i].size);
}

static void visit_bound(walk *self, callee_binding bound)
{
    visit_values(self, bound.params, bound.arguments);
    for (use_set_cursor at = {.set = bound.held}; use_set_next(&at);)
        visit(self, at.item, launch_writes(bound.params, bound.arguments, at.item));
}

static void visit_graph(walk *self, graph *of)
{
    bool exposed = array_any_exposed();
    self->several_steps = true;
    pthread_mutex_lock(&of->lock);
    for (use_set_cursor at = {.set = &of->plan.held}; use_set_next(&at);)
        visit(self, at.item, true);
    for (plan_id id = 1; exposed && id <= of->plan.last; id++) {
        const backend_work work = of->plan.nodes[id].work;
        if (work.kind == BACKEND_FOREIGN)
            add(self, library_call);
        else if (work.kind == BACKEND_LAUNCH)
            visit_words(self, work.launch->arguments, work.launch->bytes);
    }
    pthread_mutex_unlock(&of->lock);
}

/* Adds the memory that an object, of which the caller has a use, leads to. `writes` applies to a buffer's elements. */
static void visit(walk *self, object *item, bool writes)
{
    const object_class *class = item->class;
    callee_binding bound;
    if (class == &buffer_class) {
        visit_buffer(self, (buffer *)item, NULL, writes);
    } else if (texture_is(item)) {
        visit_buffer(self, ((texture_object *)item)->of, ((texture_object *)item)->array,
                     class == &texture_surface_class);
    } else if (class == &tensor_map_class) {
        visit_buffer(self, ((tensor_map *)item)->of, NULL, true);
    } else if (class == &module_kernel_class) {
        visit(self, &((kernel *)item)->module->base, true);
    } else if (class == &module_class) {
        add(self, (array_access){.owner = item, .writes = true});
        visit_pointees(self, item, &((module *)item)->pointees);
    } else if (callee_binding_of(item, &bound)) {
        visit_bound(self, bound);
    } else if (class == &graph_class || class == &flow_class) {
        visit_graph(self, (graph *)item);
    }
}

/* Visits an object unless it is NULL or closed. The work that uses a closed one reports the error itself. */
static void visit_open(walk *self, object *item, bool writes)
{
    if (item && object_acquire(item) == STATUS_OK) {
        visit(self, item, writes);
        object_unuse(item);
    }
}

static status finish(walk *self)
{
    while (self->pending.count) {
        use_set found = self->pending;
        self->pending = (use_set){0};
        for (use_set_cursor at = {.set = &found}; use_set_next(&at);)
            visit(self, at.item, true);
        use_set_clear(&found);
    }
    use_set_clear(&self->followed);
    MEMORY_AUTO array_access *accesses = self->accesses;
    return array_prepare(accesses, self->count, self->several_steps);
}

/* Work that is only being captured is looked at when its graph runs. */
static bool has_nothing_to_do(void)
{
    return !array_any() || capture_current();
}

static status on_access(scope_observer *self, object *written, object *read)
{
    walk now = {0};
    if (has_nothing_to_do())
        return STATUS_OK;
    visit_open(&now, written, true);
    visit_open(&now, read, false);
    return finish(&now);
}

static status on_launch(scope_observer *self, const object *callee, const unsigned char *arguments, object *const *used,
                        size_t count)
{
    const signature *params = callee_params(callee);
    walk now = {0};
    if (has_nothing_to_do())
        return STATUS_OK;
    visit_values(&now, params, arguments);
    for (size_t i = 0; i < count; i++)
        visit_open(&now, used[i], launch_writes(params, arguments, used[i]));
    return finish(&now);
}

static status on_library_call(scope_observer *self)
{
    return has_nothing_to_do() ? STATUS_OK : array_prepare(&library_call, 1, false);
}

void array_observer_install(void)
{
    static scope_observer observer = {on_access, on_launch, on_library_call};
    scope_array_observer = &observer;
}
