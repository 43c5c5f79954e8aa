#include "inject/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

enum { GROWTH_BYTES = 1 << 20, MAX_DIGITS = 10 };

process_facts *storage_facts;
static char *path;

/* Gives a part of a file its blocks on the disk. A write to a mapped hole would kill the program once the disk is full,
   and so would growing past the limit on file sizes. */
static bool allocate(int file, size_t offset, size_t size)
{
    struct rlimit limit;
    return file >= 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size <= limit.rlim_cur &&
           posix_fallocate(file, (off_t)offset, (off_t)size) == 0;
}

static bool reserve_for_tree(size_t bytes)
{
    static size_t reserved;
    static bool refused;
    size_t needed = PROCESS_FILE_TREE_OFFSET + bytes;
    if (needed > reserved && !refused) {
        int file = open(path, O_RDWR | O_CLOEXEC);
        refused = !allocate(file, reserved, needed + GROWTH_BYTES - reserved);
        reserved = refused ? reserved : needed + GROWTH_BYTES;
        close(file);
    }
    return needed <= reserved;
}

static void copy_numbers(char *into, size_t room)
{
    for (char **each = environ; each && *each; each++) {
        const char *value = strchr(*each, '=');
        size_t digits = value ? strlen(++value) : 0, length = strlen(*each) + 1;
        if (digits > 0 && digits <= MAX_DIGITS && strspn(value, "0123456789") == digits && length < room) {
            into += sprintf(into, "%s\n", *each);
            room -= length;
        }
    }
}

bool storage_open(const char *folder)
{
    path = memory_format("%s/process-XXXXXX", folder);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return false;
    char *memory = mmap(NULL, PROCESS_FILE_TREE_OFFSET + TREE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (memory == MAP_FAILED || !tree_attach(memory + PROCESS_FILE_TREE_OFFSET, reserve_for_tree))
        return false;
    process_facts *facts = storage_facts = (process_facts *)memory;
    facts->base = memory;
    facts->pid = getpid();
    facts->started = facts->last_seen = clock_nanoseconds();
    snprintf(facts->name, sizeof facts->name, "%s", program_invocation_short_name);
    copy_numbers(facts->numbers, sizeof facts->numbers);
    facts->summary = tree_get_summary();
    return true;
}

void *storage_map_events(size_t offset, size_t size)
{
    MEMORY_AUTO char *name = memory_format("%s" PROCESS_FILE_EVENTS_SUFFIX, path);
    int file = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    void *memory = allocate(file, offset, size)
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, (off_t)offset)
                       : MAP_FAILED;
    close(file);
    return memory == MAP_FAILED ? NULL : memory;
}
