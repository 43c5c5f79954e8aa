#include "profile/recorder.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/threads.h"
#include "profile/trace.h"

bool recorder_on;
const tree_site *(*recorder_locate)(void);

static _Thread_local tree_node *current;
static _Thread_local uint32_t expected_records;
static atomic_int passes;
static bool is_program;
/* Guards what devices add to nodes, and keeps a late record out of a profile that has ended. */
static pthread_mutex_t charging = PTHREAD_MUTEX_INITIALIZER;

static void complete_thread(tree_node *made)
{
    made->thread = tree_get_summary()->threads++;
    trace_describe(made, tree_copy_text);
}

/* Returns a thread's node. Worker 3 of every loop that one thread starts has one node, whichever TBB thread runs it. */
static tree_node *find_thread(int number)
{
    return tree_find_node(&(tree_key){.operation = OP_THREAD, .number = number}, complete_thread);
}

static _Thread_local int worker_thread;

static void complete(tree_node *made)
{
    made->thread = made->key.operation == OP_WORKER ? worker_thread : made->key.parent->thread;
    trace_describe(made, tree_copy_text);
}

static tree_node *find_worker(tree_key *key)
{
    const tree_node *thread = find_thread(1 + key->parent->thread * THREADS_MAX_WORKERS + key->number);
    if (!thread)
        return NULL;
    worker_thread = thread->thread;
    return tree_find_node(key, complete);
}

static tree_node *find_call(const tree_key *key)
{
    tree_node *parent = key->parent;
    if (!parent->recent || !tree_has_key(parent->recent, key))
        parent->recent = tree_find_node(key, complete);
    return parent->recent;
}

static tree_node *begin_call(tree_node *node)
{
    node->calls++;
    node->started = node->latest = clock_nanoseconds();
    return current = node;
}

static void end_call(tree_node *node, int64_t now)
{
    int64_t started = node->started;
    node->started = 0;
    node->latest = now;
    node->inclusive += now - started;
    trace_call(node, started, now);
}

status recorder_prepare(void)
{
    pthread_mutex_lock(&charging);
    status outcome = tree_reset();
    pthread_mutex_unlock(&charging);
    return outcome;
}

void recorder_start(void)
{
    begin_call(find_thread(0));
    recorder_on = true;
}

void recorder_start_program(void)
{
    is_program = recorder_on = find_thread(0) != NULL;
}

tree_node *recorder_begin_thread(int number, const char *name)
{
    tree_key key = {.operation = OP_THREAD, .number = number, .names = {name}};
    tree_node *root = tree_find_node(&key, complete_thread);
    return root ? begin_call(root) : NULL;
}

void recorder_stop(void)
{
    pthread_mutex_lock(&charging);
    recorder_on = false;
    pthread_mutex_unlock(&charging);
    current = NULL;
    int64_t now = clock_nanoseconds();
    const tree_summary *summary = tree_get_summary();
    for (tree_node *each = summary ? summary->first : NULL; each; each = each->later)
        if (each->started)
            end_call(each, now);
}

static const tree_site *site_of(const recorder_call *call)
{
    if (operation_is(call->operation, OPERATION_OWN))
        return NULL;
    const tree_site *site = tree_resolve(call->site);
    site = site ? site : recorder_locate();
    return site || call->operation != OP_WORKER ? site : current->key.site;
}

HOT tree_node *recorder_enter(const recorder_call *call)
{
    if (!current || call->site == RECORDER_UNLISTED ||
        !(operation_is(current->key.operation, OPERATION_HOLDS) || operation_is(call->operation, OPERATION_APART)))
        return NULL;
    tree_key key = {current,
                    site_of(call),
                    call->stack,
                    call->symbol,
                    call->operation,
                    call->number,
                    .names = {call->names[0], call->names[1]}};
    if (call->grid) {
        memcpy(key.grid, call->grid, sizeof key.grid);
        memcpy(key.block, call->block, sizeof key.block);
    }
    tree_node *node = call->operation == OP_WORKER ? find_worker(&key) : find_call(&key);
    if (!node) {
        tree_get_summary()->omitted++;
        if (call->operation == OP_WORKER) /* or it would write to its caller's nodes */
            current = NULL;
        return NULL;
    }
    node->call_bytes = (int64_t)call->bytes;
    node->worked = false;
    return begin_call(node);
}

void recorder_leave(tree_node *entered, status outcome)
{
    if (recorder_on) {
        if (outcome == STATUS_OK && (entered->worked || !operation_is(entered->key.operation, OPERATION_MOVES)))
            entered->bytes += entered->call_bytes;
        end_call(entered, clock_nanoseconds());
        current = entered->key.parent;
    }
}

tree_node *recorder_current(void)
{
    return current;
}

void recorder_switch(tree_node *node)
{
    current = node;
}

tree_ref recorder_site(void)
{
    return recorder_on ? tree_ref_to(recorder_locate()) : 0;
}

void recorder_count_passes(int change)
{
    passes += change;
}

void recorder_expect_records(size_t operations)
{
    expected_records = (uint32_t)operations;
}

status recorder_count_queued(status outcome)
{
    if (current && outcome == STATUS_OK) {
        current->queued += expected_records;
        current->worked = true;
    }
    expected_records = 0;
    return outcome;
}

uint32_t recorder_records_due(void)
{
    return expected_records ? expected_records : 1;
}

void recorder_note_work(int64_t since)
{
    if (current) {
        current->cpu_time += clock_nanoseconds() - since;
        current->worked = true;
    }
}

recorder_tag recorder_make_tag(void)
{
    return (recorder_tag){tree_ref_to(current), trace_is_open() ? clock_nanoseconds() : 0, passes > 0};
}

static tree_node *find_item(tree_node *call, const recorder_work *work)
{
    tree_key key = {call, call->key.site, call->key.stack, .operation = work->kind};
    if (work->kind == OP_KERNEL_ITEM) {
        key.symbol = tree_intern_symbol(work->name);
        memcpy(key.grid, work->grid, sizeof key.grid);
        memcpy(key.block, work->block, sizeof key.block);
    } else if (is_program) {
        key.symbol = tree_intern_symbol(work->direction);
    }
    key.number = is_program ? work->gpu : 0;
    tree_node *item = tree_find_node(&key, complete);
    if (is_program && !item)
        tree_get_summary()->omitted++;
    return item;
}

/* Adds one record's time to a node's totals. The sum of squares follows Welford's method. */
static void add_time(tree_node *node, int64_t time, bool on_gpu)
{
    double before = (double)(node->device_time[0] + node->device_time[1]), count = (double)node->records;
    if (node->records > 0)
        node->squares += ((double)time - before / count) * ((double)time - (before + (double)time) / (count + 1));
    node->shortest = node->records == 0 || time < node->shortest ? time : node->shortest;
    node->longest = time > node->longest ? time : node->longest;
    node->device_time[on_gpu] += time;
    node->records++;
}

void recorder_charge(recorder_tag tag, const recorder_work *work)
{
    pthread_mutex_lock(&charging);
    tree_node *node = recorder_on ? tree_resolve(tag.call) : NULL;
    if (recorder_on && is_program)
        node = find_item(node ? node : tree_get_summary()->first, work);
    else if (node && operation_is(node->key.operation, OPERATION_ITEMS))
        node = find_item(node, work);
    if (node) {
        add_time(node, work->end - work->start, work->gpu >= 0);
        node->inflated += tag.counted && work->gpu >= 0;
        if (is_program)
            node->bytes += (int64_t)work->bytes;
        trace_work(node, tag.time, work);
    }
    pthread_mutex_unlock(&charging);
}
