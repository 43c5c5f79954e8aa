#include "core/footprint.h"

#include <stdlib.h>

#include "core/flow.h"
#include "core/launch.h"
#include "core/tensor_map.h"

/* One look at what some work uses. */
typedef struct {
    footprint *of;
    keep followed; /* the objects that a body made, which must not be kept for longer */
    keep pending;  /* what pointers lead to. A chain of them may be too long to follow on the stack */
} walk;

void footprint_open_inputs(footprint_inputs *inputs)
{
    *inputs = (footprint_inputs){.lock = PTHREAD_MUTEX_INITIALIZER, .last_serial = object_last_serial()};
}

void footprint_close_inputs(footprint_inputs *inputs)
{
    snapshot_free(&inputs->original);
    if (inputs->own_stream)
        object_drop(&inputs->own_stream->base);
    inputs->own_stream = NULL;
}

static bool is_input(const footprint_inputs *inputs, const object *item)
{
    return item->serial <= inputs->last_serial;
}

/* The copies are no part of the body, so the scope steps aside for them. Its gate stays attended, and so opens. */
static status save_added(footprint_inputs *inputs)
{
    if (inputs->original.added_count == 0)
        return STATUS_OK;
    scope *within = scope_current;
    scope_current = NULL;
    status outcome = snapshot_save(&inputs->original, inputs->own_stream);
    scope_current = within;
    inputs->saves++;
    return outcome;
}

/* Whether this is the first visit to it. */
static bool follow(walk *self, object *item)
{
    keep *followed = is_input(self->of->inputs, item) ? &self->of->followed : &self->followed;
    bool first = !keep_contains(followed, item);
    keep_retain(followed, item);
    return first;
}

static void add_region(walk *self, snapshot_region region, bool writes)
{
    if (!is_input(self->of->inputs, region.owner))
        return;
    intervals_add(&self->of->used, region.addresses);
    if (writes)
        snapshot_add(&self->of->inputs->original, region);
}

static void visit(walk *self, object *item, bool writes);

static void visit_all(walk *self, const keep *items)
{
    for (size_t i = 0; i < items->capacity; i++)
        if (items->slots[i])
            visit(self, items->slots[i], true);
}

static void visit_module(walk *self, module *of)
{
    intervals variables = {0};
    module_variables(of, &variables);
    for (size_t i = 0; i < variables.count; i++)
        add_region(self, (snapshot_region){&of->base, &of->pointees, BACKEND_DEVICE, variables.items[i]}, true);
    intervals_free(&variables);
    buffer_list_pointees(&of->pointees, &of->base, &self->pending);
}

static void visit_buffer(walk *self, buffer *of, bool writes)
{
    add_region(self, snapshot_region_of(of), writes);
    if (of->owner->class != &buffer_class)
        visit(self, of->owner, true);
    else if (of->pointees->any && follow(self, of->owner))
        buffer_list_pointees(of->pointees, of->owner, &self->pending);
}

/* Whether its address is among the arguments, or inside a struct there, other than as a pointer to const. */
static bool launch_writes(const kernel *of, const unsigned char *arguments, const object *item)
{
    for (size_t i = 0; item->class == &buffer_class && i < of->params.count; i++) {
        const signature_param *param = &of->params.params[i];
        const char *address = ((const buffer *)item)->address;
        for (size_t at = 0; !param->read_only && at + sizeof address <= param->size; at++)
            if (memcmp(arguments + of->params.offsets[i] + at, &address, sizeof address) == 0)
                return true;
    }
    return false;
}

static void visit_bound(walk *self, const launch_bound *bound)
{
    for (size_t i = 0; i < bound->kept.capacity; i++) {
        object *item = bound->kept.slots[i];
        if (item)
            visit(self, item, launch_writes(bound->kernel, bound->call.arguments, item));
    }
}

static void visit_graph(walk *self, graph *of)
{
    pthread_mutex_lock(&of->lock);
    visit_all(self, &of->plan.kept);
    pthread_mutex_unlock(&of->lock);
}

/* The item has a use. `writes` is about a buffer's own elements. */
static void visit(walk *self, object *item, bool writes)
{
    const object_class *class = item->class;
    if (class == &buffer_class)
        visit_buffer(self, (buffer *)item, writes);
    else if (class == &tensor_map_class)
        visit_buffer(self, ((tensor_map *)item)->of, true);
    else if (class == &module_kernel_class)
        visit(self, &((kernel *)item)->module->base, true);
    else if (class == &module_class && follow(self, item))
        visit_module(self, (module *)item);
    else if (class == &launch_bound_class && follow(self, item))
        visit_bound(self, (launch_bound *)item);
    else if ((class == &graph_class || class == &flow_class) && follow(self, item))
        visit_graph(self, (graph *)item);
}

static walk begin(footprint *of)
{
    pthread_mutex_lock(&of->inputs->lock);
    return (walk){.of = of};
}

/* One that is closed is passed over, and the work itself then says so. */
static void visit_open(walk *self, object *item, bool writes)
{
    if (object_acquire(item) == STATUS_OK) {
        visit(self, item, writes);
        object_unuse(item);
    }
}

static status end(walk *self)
{
    while (self->pending.count) {
        keep found = self->pending;
        self->pending = (keep){0};
        visit_all(self, &found);
        keep_clear(&found);
    }
    keep_clear(&self->followed);
    status outcome = save_added(self->of->inputs);
    pthread_mutex_unlock(&self->of->inputs->lock);
    return outcome;
}

RARE status footprint_add(footprint *self, object *used)
{
    walk now = begin(self);
    visit_open(&now, used, true);
    return end(&now);
}

RARE status footprint_add_launch(footprint *self, const kernel *of, const unsigned char *arguments, object *const *used,
                                 size_t count)
{
    walk now = begin(self);
    for (size_t i = 0; i < count; i++)
        visit_open(&now, used[i], launch_writes(of, arguments, used[i]));
    return end(&now);
}

status footprint_add_copy(footprint *self, buffer *to, buffer *from)
{
    walk now = begin(self);
    if (to)
        visit_open(&now, &to->base, true);
    if (from)
        visit_open(&now, &from->base, false);
    return end(&now);
}

/* Gives a use of each open buffer of the context whose memory is gpulua's. Other code may have freed its own. */
static keep list_buffers(const context *owner)
{
    size_t count;
    keep found = {0};
    object **all = object_list(true, &count);
    for (size_t i = 0; i < count; i++) {
        if (all[i]->class == &buffer_class && context_of(all[i]) == owner && object_acquire(all[i]) == STATUS_OK) {
            const object *whole = ((buffer *)all[i])->owner;
            if (whole->class != &buffer_class || !((const buffer *)whole)->borrowed)
                keep_retain(&found, all[i]);
            object_unuse(all[i]);
        }
        object_unref(all[i]);
    }
    free(all);
    return found;
}

status footprint_add_exposed(footprint *self, const context *owner)
{
    keep buffers = list_buffers(owner);
    walk now = begin(self);
    for (size_t i = 0; i < buffers.capacity; i++) {
        buffer *each = (buffer *)buffers.slots[i];
        if (each && pthread_equal(each->exposed_to, pthread_self()))
            visit_buffer(&now, each, true);
    }
    keep_clear(&buffers);
    return end(&now);
}

status footprint_save_all(footprint_inputs *inputs, const context *owner, size_t most_bytes)
{
    keep buffers = list_buffers(owner);
    size_t bytes = 0;
    for (size_t i = 0; i < buffers.capacity; i++)
        bytes += buffers.slots[i] ? ((buffer *)buffers.slots[i])->bytes : 0;
    for (size_t i = 0; i < buffers.capacity && bytes <= most_bytes; i++) {
        const buffer *each = (buffer *)buffers.slots[i];
        if (each && is_input(inputs, each->owner))
            snapshot_add(&inputs->original, snapshot_region_of(each));
    }
    keep_clear(&buffers);
    return save_added(inputs);
}

void footprint_free(footprint *self)
{
    intervals_free(&self->used);
    keep_clear(&self->followed);
}
