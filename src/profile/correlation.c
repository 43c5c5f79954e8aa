#include "profile/correlation.h"

#include <pthread.h>

/* Ids rise, so they go round the slots in turn. A record can be held back for long by a running kernel that shares its
   buffer, so a slot that still waits is passed over for one far away. */
enum { SLOTS = 1 << 17, TRIES = 4, LEAP = 40503 };

typedef struct {
    recorder_tag tag;
    uint32_t id;
    bool waits, repeats;
} slot;

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static slot slots[SLOTS];

static slot *slot_for(uint32_t id, uint32_t attempt)
{
    return &slots[(id + attempt * LEAP) % SLOTS];
}

void correlation_note(uint32_t id, recorder_tag tag, bool repeats)
{
    pthread_mutex_lock(&lock);
    slot *chosen = slot_for(id, 0);
    for (uint32_t attempt = 1; attempt < TRIES && chosen->waits; attempt++) {
        slot *other = slot_for(id, attempt);
        chosen = !other->waits || id - other->id > id - chosen->id ? other : chosen;
    }
    *chosen = (slot){tag, id, true, repeats};
    pthread_mutex_unlock(&lock);
}

recorder_tag correlation_take(uint32_t id)
{
    recorder_tag tag = {0};
    pthread_mutex_lock(&lock);
    for (uint32_t attempt = 0; attempt < TRIES && !tag.call; attempt++) {
        slot *found = slot_for(id, attempt);
        if (found->id == id) {
            tag = found->tag;
            found->waits = found->repeats;
        }
    }
    pthread_mutex_unlock(&lock);
    return tag;
}
