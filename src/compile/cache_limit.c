#include "compile/cache_limit.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/hash.h"
#include "base/memory.h"

/* Listing the folder for every entry would take quadratic time. So a process lists it for its first entry, and again
   each time that it has added this part of the limit, or has used up the room that it found. */
enum { LISTINGS_PER_LIMIT = 64 };
/* A full cache is cut by this part of the limit. */
enum { SPARE_PARTS = 10 };

typedef struct {
    char *name;
    uint64_t bytes;
    struct timespec used;
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t limit = 1 << 30, until_listing;

void cache_limit_set(uint64_t bytes)
{
    limit = bytes;
}

void cache_limit_touch(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, 0); /* many file systems keep no time of access */
}

/* Whether a file is named by a key, as an entry and its drafts are. Any other file is the user's. */
static bool is_entry(const char *name)
{
    name += *name == '.';
    size_t digits = strspn(name, "0123456789abcdef");
    return digits == sizeof(hash_text) - 1 && (!name[digits] || strstr(name, DRAFT_SUFFIX));
}

static int oldest_first(const void *one, const void *other)
{
    const struct timespec *a = &((const entry *)one)->used, *b = &((const entry *)other)->used;
    return a->tv_sec != b->tv_sec ? (a->tv_sec > b->tv_sec) - (a->tv_sec < b->tv_sec) : (int)(a->tv_nsec - b->tv_nsec);
}

/* Removes entries if the folder is over the limit, and returns the bytes of those that stay. */
static uint64_t prune(DIR *folder)
{
    MEMORY_AUTO entry *entries = memory_new(1, sizeof *entries);
    size_t count = 0;
    uint64_t total = 0;
    struct stat about;
    for (const struct dirent *each; (each = readdir(folder));) {
        if (!is_entry(each->d_name) || fstatat(dirfd(folder), each->d_name, &about, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        entries[count++] = (entry){memory_format("%s", each->d_name), (uint64_t)about.st_size, about.st_mtim};
        total += (uint64_t)about.st_size;
        if ((count & (count - 1)) == 0)
            entries = memory_resize(entries, 2 * count, sizeof *entries);
    }
    qsort(entries, count, sizeof *entries, oldest_first);
    uint64_t wanted = total > limit ? limit - limit / SPARE_PARTS : total;
    for (size_t i = 0; i < count; i++) {
        if (total > wanted) {
            unlinkat(dirfd(folder), entries[i].name, 0);
            total -= entries[i].bytes;
        }
        free(entries[i].name);
    }
    return total;
}

void cache_limit_add(const char *folder, uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    DIR *listing = bytes > until_listing ? opendir(folder) : NULL;
    until_listing -= bytes > until_listing ? until_listing : bytes;
    if (listing) {
        uint64_t room = limit - prune(listing);
        until_listing = room < limit / LISTINGS_PER_LIMIT ? room : limit / LISTINGS_PER_LIMIT;
        closedir(listing);
    }
    pthread_mutex_unlock(&lock);
}
