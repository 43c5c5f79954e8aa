#include "inject/nvtx_tool.h"

#define NVTX_NO_IMPL
#include <iconv.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/memory.h"

#define EXPORTED __attribute__((visibility("default")))

/* Ranges beyond MAX_OPEN are only counted. */
enum { MAX_OPEN = 128, MAX_NAME_BYTES = 1000, ENDED_IDS = 1024 };

/* A range is pushed and popped in its domain, or else has an id by which any thread may end it. */
typedef struct {
    const void *domain;
    nvtxRangeId_t id;
    int64_t began;
    void *begun; /* the listener's; NULL until it is first told */
    char name[MAX_NAME_BYTES];
} range;

typedef struct {
    int open, told; /* the listener knows the first `told` */
    int uncounted_pushes;
    uint64_t ends_seen;
    range ranges[MAX_OPEN];
} thread_ranges;

static const nvtx_tool_listener *_Atomic listener;
static _Thread_local thread_ranges *own;
static pthread_key_t ending;

static _Atomic nvtxRangeId_t last_id;
/* The latest ids that a thread has ended without having them open. */
static _Atomic nvtxRangeId_t ended_ids[ENDED_IDS];
static _Atomic uint64_t ends;

static void tell(int64_t now)
{
    for (; listener && own->told < own->open; own->told++) {
        range *next = &own->ranges[own->told];
        next->begun = listener->begin(next->name, next->began == now ? 0 : next->began, next->begun != NULL);
    }
}

/* Ends one range. Those that began later and are still open end with it, and begin again outside it. */
static void end_range(int index)
{
    for (; own->told > index; own->told--)
        listener->end(own->ranges[own->told - 1].begun);
    own->open--;
    memmove(&own->ranges[index], &own->ranges[index + 1], (size_t)(own->open - index) * sizeof(range));
    for (int i = index; i < own->open; i++)
        own->ranges[i].began = clock_nanoseconds();
    tell(0);
}

static bool end_id(nvtxRangeId_t id)
{
    for (int i = own ? own->open - 1 : -1; id && i >= 0; i--) {
        if (own->ranges[i].id == id) {
            end_range(i);
            return true;
        }
    }
    return false;
}

static void catch_up(void)
{
    if (!own)
        return;
    uint64_t known = ends;
    for (uint64_t i = known - own->ends_seen > ENDED_IDS ? known - ENDED_IDS : own->ends_seen; i < known; i++)
        end_id(ended_ids[i % ENDED_IDS]);
    own->ends_seen = known;
    tell(0);
}

static void free_ranges(void *ranges)
{
    free(ranges);
    own = NULL;
}

static void copy_name(char *into, int32_t type, nvtxMessageValue_t message)
{
    *into = '\0';
    if (type == NVTX_MESSAGE_TYPE_UNICODE && message.unicode) {
        char *from = (char *)message.unicode;
        size_t left = wcslen(message.unicode) * sizeof(wchar_t), room = MAX_NAME_BYTES - 1;
        iconv_t converter = iconv_open("UTF-8", "WCHAR_T");
        iconv(converter, &from, &left, &into, &room);
        iconv_close(converter);
        *into = '\0';
    } else if ((type == NVTX_MESSAGE_TYPE_ASCII || type == NVTX_MESSAGE_TYPE_REGISTERED) && message.ascii) {
        strncat(into, message.ascii, MAX_NAME_BYTES - 1); /* a registered string's handle is its text */
    }
}

/* Returns how many of the ranges before that index were pushed in the domain, which is the level that NVTX reports. */
static int level_of(const void *domain, int index)
{
    int level = 0;
    for (int i = 0; i < index; i++)
        level += !own->ranges[i].id && own->ranges[i].domain == domain;
    return level;
}

/* Returns the range's level. */
static int begin_range(const void *domain, nvtxRangeId_t id, int32_t type, nvtxMessageValue_t message)
{
    if (!own) {
        own = memory_new(1, sizeof *own);
        own->ends_seen = ends;
        pthread_setspecific(ending, own);
    }
    catch_up();
    if (own->open == MAX_OPEN)
        return level_of(domain, MAX_OPEN) + (id ? 0 : own->uncounted_pushes++);
    range *made = &own->ranges[own->open++];
    made->domain = domain;
    made->id = id;
    made->begun = NULL;
    made->began = clock_nanoseconds();
    copy_name(made->name, type, message);
    tell(made->began);
    return level_of(domain, own->open - 1);
}

static int push_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    return event ? begin_range(domain, 0, event->messageType, event->message) : -1;
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return push_in(NULL, event);
}

static int push_text(const char *text)
{
    return begin_range(NULL, 0, NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = text});
}

static int push_wide(const wchar_t *text)
{
    return begin_range(NULL, 0, NVTX_MESSAGE_TYPE_UNICODE, (nvtxMessageValue_t){.unicode = text});
}

static int pop_in(nvtxDomainHandle_t domain)
{
    catch_up();
    if (own && own->uncounted_pushes)
        return level_of(domain, MAX_OPEN) + --own->uncounted_pushes;
    int index = own ? own->open - 1 : -1;
    while (index >= 0 && (own->ranges[index].id || own->ranges[index].domain != domain))
        index--;
    if (index < 0)
        return -1;
    end_range(index);
    return level_of(domain, index);
}

static int pop(void)
{
    return pop_in(NULL);
}

static nvtxRangeId_t start(int32_t type, nvtxMessageValue_t message)
{
    nvtxRangeId_t id = ++last_id;
    begin_range(NULL, id, type, message);
    return id;
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event)
{
    return event ? start(event->messageType, event->message) : 0;
}

static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    return start_event(event);
}

static nvtxRangeId_t start_text(const char *text)
{
    return start(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = text});
}

static nvtxRangeId_t start_wide(const wchar_t *text)
{
    return start(NVTX_MESSAGE_TYPE_UNICODE, (nvtxMessageValue_t){.unicode = text});
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards `texts`, and the writing of `ended_ids` */
static void *texts;

static void end(nvtxRangeId_t id)
{
    if (!end_id(id)) {
        pthread_mutex_lock(&lock);
        ended_ids[ends % ENDED_IDS] = id;
        ends++;
        pthread_mutex_unlock(&lock);
    }
}

static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    end(id);
}

static int compare_texts(const void *one, const void *other)
{
    return strcmp(one, other);
}

/* Returns the same lasting copy for equal texts, which is the handle of a domain or of a registered string. */
static const char *keep_text(const char *text)
{
    text = text ? text : "";
    pthread_mutex_lock(&lock);
    const char **found = tfind(text, &texts, compare_texts);
    found = found ? found : tsearch(memory_format("%s", text), &texts, compare_texts);
    const char *kept = found ? *found : NULL;
    pthread_mutex_unlock(&lock);
    return kept;
}

static const char *keep_wide(const wchar_t *text)
{
    char narrow[MAX_NAME_BYTES];
    copy_name(narrow, NVTX_MESSAGE_TYPE_UNICODE, (nvtxMessageValue_t){.unicode = text});
    return keep_text(narrow);
}

static const char *register_text(nvtxDomainHandle_t domain, const char *text)
{
    return keep_text(text);
}

static const char *register_wide(nvtxDomainHandle_t domain, const wchar_t *text)
{
    return keep_wide(text);
}

#define CORE(id, function) \
    { \
        NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_##id, (NvtxFunctionPointer)(function) \
    }
#define DOMAIN(id, function) \
    { \
        NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_Domain##id, (NvtxFunctionPointer)(function) \
    }

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} functions[] = {
    CORE(RangePushEx, push_event),
    CORE(RangePushA, push_text),
    CORE(RangePushW, push_wide),
    CORE(RangePop, pop),
    CORE(RangeStartEx, start_event),
    CORE(RangeStartA, start_text),
    CORE(RangeStartW, start_wide),
    CORE(RangeEnd, end),
    DOMAIN(RangePushEx, push_in),
    DOMAIN(RangePop, pop_in),
    DOMAIN(RangeStartEx, start_in),
    DOMAIN(RangeEnd, end_in),
    DOMAIN(CreateA, keep_text),
    DOMAIN(CreateW, keep_wide),
    DOMAIN(RegisterStringA, register_text),
    DOMAIN(RegisterStringW, register_wide),
};

static void lock_for_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_after_fork(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void set_up(void)
{
    pthread_key_create(&ending, free_ranges);
    pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);
}

/* Each binary that uses NVTX calls this once. Returns 1 for success. */
EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    for (size_t i = 0; callbacks && i < COUNT_OF(functions); i++) {
        NvtxFunctionTable table;
        unsigned size;
        if (callbacks->GetModuleFunctionTable(functions[i].module, &table, &size) && functions[i].id < size)
            *table[functions[i].id] = functions[i].function;
    }
    return callbacks != NULL;
}

EXPORTED nvtx_tool_catch_up *gpulua_nvtx_listen(const nvtx_tool_listener *given)
{
    listener = given;
    return catch_up;
}
