#include "inject/openacc.h"

#include <dlfcn.h>
#include <sys/types.h>

#include "base/memory.h"
#include "inject/calls.h"
#include "inject/ranges.h"

/* The beginnings of the specification's acc_prof_info and acc_data_event_info. Each compiler has its own header. */
typedef struct {
    int event, valid_bytes, version, device_type, device_number, thread_id;
    ssize_t async, async_queue;
    const char *file, *function;
    int line, end_line, function_line;
} profile_info;

typedef struct {
    int event, valid_bytes, parent_construct, implicit;
    void *tool_info;
    const char *variable;
} data_event;

typedef void callback(const profile_info *info, const data_event *event, const void *api);

/* The values of acc_event_t that start something. The next value ends it. */
enum { ENTER_DATA = 10, EXIT_DATA = 12, UPDATE = 14, COMPUTE = 16, UPLOAD = 20, DOWNLOAD = 22, WAIT = 24 };
enum { MAX_DEPTH = 16 };

static const struct {
    int start;
    const char *name; /* NULL for a transfer, which is no region */
} events[] = {
    {ENTER_DATA, "acc enter data"},
    {EXIT_DATA, "acc exit data"},
    {UPDATE, "acc update"},
    {COMPUTE, "acc compute"},
    {WAIT, "acc wait"},
    {UPLOAD},
    {DOWNLOAD},
};

/* The events that have started on this thread, and not ended. */
static _Thread_local struct {
    tree_node *region;
    const tree_site *site;
} started[MAX_DEPTH];
static _Thread_local int depth;

static const char *function_of(void *info)
{
    const char *name = ((const profile_info *)info)->function;
    return name ? name : "?";
}

static const tree_site *enclosing_site(void)
{
    return depth > 0 && depth <= MAX_DEPTH ? started[depth - 1].site : NULL;
}

static void on_start(const profile_info *info, const data_event *event, const void *api)
{
    if (!recorder_on)
        return;
    const char *name = NULL;
    for (size_t i = 0; i < COUNT_OF(events); i++)
        name = events[i].start == info->event ? events[i].name : name;
    const tree_site *site = info->file && info->line > 0
                                ? tree_find_site(info->file, info->line, info->function_line, function_of, (void *)info)
                                : enclosing_site();
    ranges_catch_up();
    calls_set_origin(site, name ? NULL : event->variable);
    if (depth++ < MAX_DEPTH) {
        started[depth - 1].site = site;
        started[depth - 1].region = name ? calls_enter_region(name, 0) : NULL;
    }
}

static void on_end(const profile_info *info, const data_event *event, const void *api)
{
    if (!recorder_on || depth == 0)
        return;
    if (--depth < MAX_DEPTH && started[depth].region && started[depth].region == recorder_current())
        recorder_leave(started[depth].region, STATUS_OK);
    calls_set_origin(enclosing_site(), NULL);
}

void openacc_start(void)
{
    void (*add)(int event, callback *function, int mode) = dlsym(RTLD_DEFAULT, "acc_prof_register");
    for (size_t i = 0; add && i < COUNT_OF(events); i++) {
        add(events[i].start, on_start, 0);
        add(events[i].start + 1, on_end, 0);
    }
}
