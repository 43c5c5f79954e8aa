#include "cupti/correlation.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Ids rise, so they go round the slots in turn, and one that still waits is passed over for another far away. The
   table grows only while records pile up, as they all do behind that of a running kernel. */
enum { FIRST_SIZE = 1 << 14, TRIES = 8, LEAP = 0x3779B1 };

typedef struct {
    recorder_tag tag;
    uint32_t id, awaited;
} slot;

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static slot *slots;
static size_t size;

static slot *slot_for(uint32_t id, uint32_t attempt)
{
    return &slots[(id + attempt * LEAP) & (size - 1)];
}

static bool try_to_place(slot entry)
{
    for (uint32_t attempt = 0; attempt < TRIES; attempt++) {
        slot *found = slot_for(entry.id, attempt);
        if (!found->awaited) {
            *found = entry;
            return true;
        }
    }
    return false;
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
    __builtin_prefetch(slot_for(id + 8, 0), 1); /* which the thread that reads records had last */
    pthread_mutex_unlock(&lock);
}

/* A slot keeps its tag until it is needed, since a copy may have more records than one. */
recorder_tag correlation_take(uint32_t id)
{
    recorder_tag tag = {0};
    pthread_mutex_lock(&lock);
    for (uint32_t attempt = 0; attempt < TRIES && !tag.call; attempt++) {
        slot *found = slot_for(id, attempt);
        if (found->id == id) {
            tag = found->tag;
            found->awaited -= found->awaited > 0;
        }
    }
    pthread_mutex_unlock(&lock);
    return tag;
}

/* Writing the pages now keeps their faults out of the launches. */
void correlation_reset(void)
{
    pthread_mutex_lock(&lock);
    size = FIRST_SIZE;
    slots = memset(memory_resize(slots, size, sizeof *slots), 0, size * sizeof *slots);
    pthread_mutex_unlock(&lock);
}
