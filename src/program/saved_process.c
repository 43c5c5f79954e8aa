#include "program/saved_process.h"

#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "profile/trace.h"

/* Returns where the copy has the bytes that the process had at that address, or NULL if it lacks them. */
static void *locate(const saved_process *self, const void *original, size_t size)
{
    size_t offset = (uintptr_t)original - (uintptr_t)self->facts->base;
    bool is_inside = offset >= PROCESS_FILE_TREE_OFFSET && offset < self->size && size <= self->size - offset;
    return is_inside && offset % sizeof(void *) == 0 ? self->bytes + offset : NULL;
}

/* The copy ends with a NUL, so every text in it ends. */
static const char *locate_text(const saved_process *self, const char *original)
{
    return locate(self, original, 1);
}

static int compare_original(const void *original, const void *node)
{
    uintptr_t wanted = (uintptr_t)original, other = (uintptr_t)((const saved_node *)node)->original;
    return (wanted > other) - (wanted < other);
}

static saved_node *find_node(const saved_process *self, const void *original)
{
    return bsearch(original, self->nodes, self->count, sizeof *self->nodes, compare_original);
}

/* The caller frees the copy. */
static tree_stack *copy_stack(const saved_process *self, const tree_stack *original)
{
    const tree_stack *stack = locate(self, original, sizeof *stack);
    size_t size =
        stack && stack->depth < self->size ? sizeof *stack + stack->depth * sizeof stack->frames[0] : SIZE_MAX;
    tree_stack *copy = stack && locate(self, original, size) ? (tree_stack *)memory_copy(stack, size) : NULL;
    for (size_t i = 0; copy && i < copy->depth; i++)
        copy->frames[i].binary = locate(self, copy->frames[i].binary, sizeof(tree_binary));
    return copy;
}

static user_place find_place(const saved_process *self, tree_key key, debug_info *debug)
{
    const tree_site *original = locate(self, key.site, sizeof *original);
    tree_site site = {0};
    if (original)
        site = (tree_site){NULL, original->line, 0, locate_text(self, original->file),
                           locate_text(self, original->function)};
    MEMORY_AUTO tree_stack *stack = copy_stack(self, key.stack);
    key.site = site.file && site.function ? &site : NULL;
    key.stack = stack;
    return user_code_find(debug, &key);
}

/* Makes the next node from a copy of the process's, unless that makes no sense. */
static void add_node(saved_process *self, const void *original, const tree_node *copy, debug_info *debug)
{
    saved_node *made = &self->nodes[self->count], *parent = copy->key.parent ? find_node(self, copy->key.parent) : NULL;
    if ((unsigned)copy->key.operation >= OPERATION_COUNT || (!parent && copy->key.operation != OP_THREAD))
        return;
    *made = (saved_node){*copy, .original = original, .cut_off = copy->started};
    tree_key *key = &made->node.key;
    key->parent = parent ? &parent->node : NULL;
    key->symbol = locate_text(self, key->symbol);
    for (size_t i = 0; i < COUNT_OF(key->names); i++)
        key->names[i] = locate_text(self, key->names[i]);
    made->place =
        parent && operation_is(key->operation, OPERATION_DEVICE) ? parent->place : find_place(self, *key, debug);
    key->site = made->place.site.function ? &made->place.site : NULL;
    key->stack = NULL;
    self->count++;
}

/* Nodes lie in the order of their list, so a damaged one cannot make it endless. */
static const tree_node *next_after(const saved_process *self, const tree_node *original)
{
    const tree_node *next =
        original ? ((tree_node *)locate(self, original, sizeof *next))->later : self->summary->first;
    return (uintptr_t)next > (uintptr_t)original && locate(self, next, sizeof *next) ? next : NULL;
}

/* Ends the calls that were under way when the process was last seen, or last began or ended one. */
static void end_calls(saved_process *self, process_facts *facts)
{
    for (const saved_node *each = self->nodes; each < self->nodes + self->count; each++)
        facts->last_seen = each->node.latest > facts->last_seen ? each->node.latest : facts->last_seen;
    for (saved_node *each = self->nodes; each < self->nodes + self->count; each++)
        each->node.inclusive += each->cut_off > 0 ? facts->last_seen - each->cut_off : 0;
}

status saved_process_read(saved_process *self, const char *path, debug_info *debug)
{
    *self = (saved_process){memory_format("%s", path)};
    TRY(files_read(path, &self->bytes, &self->size));
    process_facts *facts = (process_facts *)self->bytes;
    self->facts = facts;
    self->summary = self->size > PROCESS_FILE_TREE_OFFSET ? locate(self, facts->summary, sizeof *self->summary) : NULL;
    if (!self->summary)
        return FAIL("it found no room in %s; set TMPDIR", files_temporary());
    size_t count = 0;
    for (const tree_node *each = next_after(self, NULL); each; each = next_after(self, each))
        count++;
    self->nodes = memory_new(count, sizeof *self->nodes);
    for (const tree_node *each = next_after(self, NULL); each; each = next_after(self, each))
        add_node(self, each, locate(self, each, sizeof *each), debug);
    end_calls(self, facts);
    return STATUS_OK;
}

static const char *copy_text(const char *text)
{
    return memory_format("%s", text);
}

static void trace_event(const saved_process *self, const process_event *event)
{
    const saved_node *saved = find_node(self, event->node);
    const tree_node *node = saved ? &saved->node : NULL;
    if (node && !operation_is(node->key.operation, OPERATION_DEVICE))
        trace_call(node, event->start, event->end);
    else if (node && (unsigned)node->key.number < LIMITS_MAX_GPUS)
        trace_work(node, event->queued,
                   &(recorder_work){.gpu = node->key.number, .stream = event->stream, event->start, event->end});
}

void saved_process_trace(saved_process *self, const char *name)
{
    trace_begin_process(name);
    for (saved_node *each = self->nodes; each < self->nodes + self->count; each++)
        trace_describe(&each->node, copy_text);
    MEMORY_AUTO char *path = memory_format("%s" PROCESS_FILE_EVENTS_SUFFIX, self->path);
    FILE *file = fopen(path, "rbe");
    for (process_event event; file && fread(&event, sizeof event, 1, file) == 1 && event.node;)
        trace_event(self, &event);
    if (file)
        fclose(file);
    for (saved_node *each = self->nodes; each < self->nodes + self->count; each++) {
        if (each->cut_off > 0)
            trace_call(&each->node, each->cut_off, self->facts->last_seen);
        for (size_t i = 0; i < COUNT_OF(each->node.events); i++)
            free((char *)each->node.events[i]);
    }
}

void saved_process_free(saved_process *self)
{
    free(self->path);
    free(self->bytes);
    free(self->nodes);
    *self = (saved_process){0};
}
