#include "compile/in_flight.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;
static in_flight *all;

static in_flight **find(hash key)
{
    in_flight **link = &all;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

bool in_flight_begin(in_flight *self, hash key)
{
    pthread_mutex_lock(&lock);
    bool is_first = !*find(key);
    if (is_first) {
        *self = (in_flight){all, key};
        all = self;
    }
    while (!is_first && *find(key))
        pthread_cond_wait(&ended, &lock);
    pthread_mutex_unlock(&lock);
    return is_first;
}

void in_flight_end(in_flight *self)
{
    pthread_mutex_lock(&lock);
    *find(self->key) = self->next;
    pthread_cond_broadcast(&ended);
    pthread_mutex_unlock(&lock);
}
