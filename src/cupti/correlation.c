#include "cupti/correlation.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* A hash table by correlation id. Ids rise, so they use the slots in turn; an id whose slot still awaits a record
   probes others, far apart. The table grows only while records pile up, as they do behind a running kernel. */
enum { FIRST_SIZE = 1 << 14, MAX_PROBES = 8, PROBE_STEP = 0x3779B1, RECENT = 1 << 10 };

typedef struct {
    recorder_tag tag;
    uint32_t id, awaited;
} slot;

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static slot *slots;
static size_t size, max_size;
/* The ids that have had a record lately. A graph's launch or a copy has several, and its slot is free after the first.
 */
static slot recent[RECENT];

static slot *slot_for(uint32_t id, uint32_t attempt)
{
    return &slots[(id + attempt * PROBE_STEP) & (size - 1)];
}

static bool try_to_place(slot entry)
{
    slot *oldest = slot_for(entry.id, 0);
    for (uint32_t attempt = 0; attempt < MAX_PROBES; attempt++) {
        slot *found = slot_for(entry.id, attempt);
        if (!found->awaited) {
            *found = entry;
            return true;
        }
        oldest = entry.id - found->id > entry.id - oldest->id ? found : oldest;
    }
    if (size >= max_size)
        *oldest = entry;
    return size >= max_size;
}

static void place(slot entry)
{
    while (!try_to_place(entry)) {
        slot *old = slots;
        size_t count = size;
        size *= 2;
        slots = memory_new(size, sizeof *slots);
        for (size_t i = 0; i < count; i++)
            if (old[i].awaited)
                place(old[i]);
        free(old);
    }
}

void correlation_note(uint32_t id, recorder_tag tag, uint32_t records)
{
    pthread_mutex_lock(&lock);
    place((slot){tag, id, records});
    __builtin_prefetch(slot_for(id + 8, 0), 1); /* a slot that is due soon, last written by the reading thread */
    pthread_mutex_unlock(&lock);
}

recorder_tag correlation_take(uint32_t id)
{
    recorder_tag tag = {0};
    pthread_mutex_lock(&lock);
    for (uint32_t attempt = 0; attempt < MAX_PROBES && !tag.call; attempt++) {
        slot *found = slot_for(id, attempt);
        if (found->id == id) {
            tag = found->tag;
            found->awaited -= found->awaited > 0;
        }
    }
    if (tag.call)
        recent[id % RECENT] = (slot){tag, id};
    else if (recent[id % RECENT].id == id)
        tag = recent[id % RECENT].tag;
    pthread_mutex_unlock(&lock);
    return tag;
}

/* Touches the table now, so that its page faults do not fall in launches. */
void correlation_reset(size_t limit)
{
    pthread_mutex_lock(&lock);
    size = FIRST_SIZE;
    max_size = limit;
    slots = memset(memory_resize(slots, size, sizeof *slots), 0, size * sizeof *slots);
    pthread_mutex_unlock(&lock);
}
