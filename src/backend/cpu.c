#include "backend/cpu.h"

#include <pthread.h>

#include "base/threads.h"

enum { GRAIN = 1 << 18 };

static void set_bytes(uint64_t begin, uint64_t end, const void *data)
{
    const elements_job *job = data;
    memset(job->data + begin, elements_single_byte(job), end - begin);
}

static void visit(uint64_t begin, uint64_t end, const void *data)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const elements_job job = *(const elements_job *)data; /* a copy, which stores to the buffer cannot alias */
    elements_verdict found = {.first = UINT64_MAX}, *all = job.verdict;
    elements_visit(&job, begin, end, 1, &found);
    if (found.count) {
        pthread_mutex_lock(&lock);
        all->first = found.first < all->first ? found.first : all->first;
        all->largest = found.largest > all->largest ? found.largest : all->largest;
        all->count += found.count;
        pthread_mutex_unlock(&lock);
    }
}

void cpu_elements(const elements_job *job)
{
    if (elements_single_byte(job) >= 0)
        threads_for(job->count * job->stride, GRAIN, set_bytes, job);
    else
        threads_for(job->count * job->length, GRAIN, visit, job);
}

static void copy_part(uint64_t begin, uint64_t end, const void *data)
{
    const copy_job *job = data;
    for (uint64_t run = begin / job->run, skip = begin % job->run; begin < end; run++, skip = 0) {
        char *to;
        const char *from;
        uint64_t size = job->run - skip < end - begin ? job->run - skip : end - begin;
        copy_find_run(job, run, &to, &from);
        memcpy(to + skip, from + skip, size);
        begin += size;
    }
}

void cpu_copy(const copy_job *job)
{
    threads_for(copy_bytes(job), job->rank ? GRAIN : 16ULL * GRAIN, copy_part, job);
}
