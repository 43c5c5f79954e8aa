#include "profile/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/memory.h"
#include "profile/title.h"

/* The longest event has a few names, each escaped to six times its length. */
enum { BUFFER_BYTES = 1 << 20, MAX_EVENT_LENGTH = 1 << 20, TRACKS_REMEMBERED = 4096 };
/* The trace's "processes" are the caller's, then the host device, then the GPUs. A script has the first such set. */
enum { SCRIPT = 1, PROCESSES_IN_A_SET = 2 + LIMITS_MAX_GPUS };
enum { AS_CALL, AS_WORK };

/* The buffer holds the file's bytes from `written` to `length`. Each of those two changes atomically, so after a
   process dies, the next one finds whole events and can repeat a write. A pipe would not allow that. */
static struct {
    _Atomic uint64_t written, length;
    uint64_t arrows;
    int error;
    uint64_t named[TRACKS_REMEMBERED];
    char buffer[BUFFER_BYTES + MAX_EVENT_LENGTH];
} * shared;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int file = -1;
static int64_t epoch;
static int caller = SCRIPT;

bool trace_is_open(void)
{
    return shared != NULL;
}

static void flush(void)
{
    size_t written = shared->written, size = shared->length - written;
    for (size_t done = 0; done < size && !shared->error;) {
        ssize_t part = TEMP_FAILURE_RETRY(pwrite(file, shared->buffer + done, size - done, (off_t)(written + done)));
        shared->error = part < 0 ? errno : 0;
        done += (size_t)part;
    }
    shared->written = shared->length;
}

/* Events are written by hand, in place, because printf would take longer than all the rest of a call's recording. */
static char *begin_event(void)
{
    if (shared->length - shared->written >= BUFFER_BYTES)
        flush();
    return shared->buffer + (shared->length - shared->written);
}

static void end_event(const char *end)
{
    shared->length = shared->written + (uint64_t)(end - shared->buffer);
}

static char *put_number(char *at, const char *before, uint64_t number)
{
    char digits[24], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    return mempcpy(stpcpy(at, before), first, (size_t)(digits + sizeof digits - first));
}

/* Writes a time in microseconds. */
static char *put_time(char *at, const char *before, int64_t nanoseconds)
{
    uint64_t time = nanoseconds > 0 ? (uint64_t)nanoseconds : 0;
    at = put_number(put_number(at, before, time / 1000), "", 1000 + time % 1000);
    at[-4] = '.';
    return at;
}

static char *put_place(char *at, int process, uint32_t track, int64_t time)
{
    return put_time(put_number(put_number(at, ",\"pid\":", (uint64_t)process), ",\"tid\":", track),
                    ",\"ts\":", time - epoch);
}

static void name_once(int process, uint32_t track, const char *format, unsigned number)
{
    uint64_t key = (uint64_t)process << 32 | track,
             *slot = &shared->named[(track + 997U * process) % TRACKS_REMEMBERED];
    if (*slot == key)
        return;
    char *name = memory_format(format, number), *at = begin_event();
    end_event(at + sprintf(at,
                           ",\n{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%d,\"tid\":%" PRIu32
                           ",\"args\":{\"name\":\"%s\"}}",
                           track ? "thread" : "process", process, track, name));
    free(name);
    *slot = key;
}

status trace_open(int descriptor, const char *label)
{
    void *memory = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return FAIL("cannot have memory for the trace: %s", strerror(errno));
    shared = memory;
    file = descriptor;
    epoch = clock_nanoseconds();
    end_event(stpcpy(begin_event(), "{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"tid\":0,"
                                    "\"args\":{\"name\":\"gpulua\"}}"));
    if (label) {
        char *at = stpcpy(begin_event(), ",\n{\"ph\":\"M\",\"name\":\"process_labels\",\"pid\":1,\"tid\":0,\"args\":");
        end_event(at + sprintf(at, "{\"labels\":\"%s\"}}", label));
    }
    return STATUS_OK;
}

status trace_close(void)
{
    pthread_mutex_lock(&lock);
    end_event(stpcpy(begin_event(), "\n],\"displayTimeUnit\":\"ns\"}\n"));
    flush();
    pthread_mutex_unlock(&lock);
    return shared->error ? FAIL("%s", strerror(shared->error)) : STATUS_OK;
}

/* Returns a JSON string. If the text is not UTF-8, each byte outside ASCII becomes a question mark. */
static json_t *text_of(const char *text)
{
    json_t *value = text ? json_stringn(text, strnlen(text, TREE_MAX_SYMBOL_LENGTH)) : NULL;
    if (value || !text)
        return value;
    MEMORY_AUTO char *plain = memory_format("%.*s", TREE_MAX_SYMBOL_LENGTH, text);
    for (char *at = plain; *at; at++)
        if (*at & 0x80)
            *at = '?';
    return json_string(plain);
}

/* Returns the part of an event's JSON that comes before its track and time, and frees the event. */
static char *prefix_of(json_t *event)
{
    MEMORY_AUTO char *text = json_dumps(event, JSON_COMPACT | JSON_EMBED);
    json_decref(event);
    return memory_format(",\n{%s", text);
}

void trace_begin_process(const char *name)
{
    if (!shared)
        return;
    caller += PROCESSES_IN_A_SET;
    MEMORY_AUTO char *text = prefix_of(json_pack("{s:s,s:s,s:i,s:i,s:{s:o}}", "ph", "M", "name", "process_name", "pid",
                                                 caller, "tid", 0, "args", "name", text_of(name)));
    end_event(stpcpy(stpcpy(begin_event(), text), "}"));
}

RARE void trace_describe(tree_node *made, const char *(*keep)(const char *text))
{
    if (!shared)
        return;
    const tree_key *key = &made->key;
    const tree_site *site = key->site;
    const char *category = operation_is(key->operation, OPERATION_OWN) ? "gpulua" : operation_name(key->operation);
    json_t *where = site ? json_pack("{s:o*,s:o*,s:o*}", "function", text_of(site->function), "file",
                                     text_of(site->file), "line", site->file ? json_integer(site->line) : NULL)
                         : NULL;
    MEMORY_AUTO char *title = title_of(key), *subject = key->grid[0] || key->symbol ? title_subject(key) : NULL;
    MEMORY_AUTO char *call =
        prefix_of(json_pack("{s:s,s:o,s:s,s:o*}", "ph", "X", "name", text_of(title), "cat", category, "args", where));
    MEMORY_AUTO char *work = prefix_of(json_pack("{s:s,s:o}", "ph", "X", "name", text_of(subject ? subject : title)));
    made->events[AS_CALL] = keep(call);
    made->events[AS_WORK] = keep(work);
}

static char *put_slice(char *at, int process, uint32_t track, int64_t start, int64_t end)
{
    return stpcpy(put_time(put_place(at, process, track, start), ",\"dur\":", end - start), "}");
}

void trace_call(const tree_node *node, int64_t start, int64_t end)
{
    if (!shared)
        return;
    uint32_t track = (uint32_t)node->thread + 1;
    pthread_mutex_lock(&lock);
    name_once(caller, track, node->thread ? "thread %u" : "thread %u (script)", (unsigned)node->thread);
    end_event(put_slice(stpcpy(begin_event(), node->events[AS_CALL]), caller, track, start, end));
    pthread_mutex_unlock(&lock);
}

static char *put_arrow(char *at, const tree_node *node, int64_t queued, int process, uint32_t track, int64_t start)
{
    uint64_t arrow = ++shared->arrows;
    at = put_number(at, ",\n{\"ph\":\"s\",\"name\":\"queued\",\"cat\":\"arrow\",\"id\":", arrow);
    at = put_place(at, caller, (uint32_t)node->thread + 1, queued);
    at = put_number(at, "},\n{\"ph\":\"f\",\"bp\":\"e\",\"name\":\"queued\",\"cat\":\"arrow\",\"id\":", arrow);
    return stpcpy(put_place(at, process, track, start), "}");
}

void trace_work(const tree_node *node, int64_t queued, const recorder_work *work)
{
    if (!shared)
        return;
    int process = caller + 2 + work->gpu;
    uint32_t track = work->stream + 1;
    pthread_mutex_lock(&lock);
    name_once(process, 0, work->gpu < 0 ? "host device" : "cuda:%u", (unsigned)work->gpu);
    name_once(process, track, "stream %u", work->stream);
    char *at = stpcpy(begin_event(), node->events[AS_WORK]);
    at = stpcpy(at, work->gpu < 0 ? ",\"cat\":\"host device\"" : ",\"cat\":\"gpu\"");
    at = put_slice(at, process, track, work->start, work->end);
    end_event(queued ? put_arrow(at, node, queued, process, track, work->start) : at);
    pthread_mutex_unlock(&lock);
}
