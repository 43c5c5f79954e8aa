#include "base/shared_library.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/intervals.h"
#include "base/memory.h"
#include "base/scratch.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* held for a load, and from an unload to its reservation */
static intervals unreserved;                             /* pages of retired libraries that another thread took first */

/* Maps nothing at these addresses, if they are free. Such mappings merge, and take no memory. */
static bool reserve(interval range)
{
    void *wanted = (void *)range.begin; // NOLINT(performance-no-int-to-ptr)
    void *got = mmap(wanted, range.end - range.begin, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (got != wanted && got != MAP_FAILED)
        munmap(got, range.end - range.begin);
    return got == wanted;
}

static void reserve_what_is_free(void)
{
    intervals before = unreserved;
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    unreserved = (intervals){0};
    for (size_t i = 0; i < before.count; i++)
        for (uint64_t at = reserve(before.items[i]) ? UINT64_MAX : before.items[i].begin; at < before.items[i].end;
             at += page)
            if (!reserve((interval){at, at + page}))
                intervals_add(&unreserved, (interval){at, at + page});
    intervals_free(&before);
}

/* Sets the end of the library whose beginning is in `data`. */
static int find_end(struct dl_phdr_info *about, size_t size, void *data)
{
    interval *range = data;
    for (int i = 0; about->dlpi_addr == range->begin && i < about->dlpi_phnum; i++)
        if (about->dlpi_phdr[i].p_type == PT_LOAD) /* these are in ascending order */
            range->end = range->begin + about->dlpi_phdr[i].p_vaddr + about->dlpi_phdr[i].p_memsz;
    return range->end != 0;
}

void shared_library_retire(void *handle)
{
    struct link_map *loaded;
    pthread_mutex_lock(&lock);
    dlinfo(handle, RTLD_DI_LINKMAP, &loaded);
    interval range = {loaded->l_addr, 0}, left = range;
    dl_iterate_phdr(find_end, &range);
    dlclose(handle);
    if (!dl_iterate_phdr(find_end, &left)) /* a library with thread_local objects may stay */
        intervals_add(&unreserved, range);
    reserve_what_is_free();
    pthread_mutex_unlock(&lock);
}

/* Keeps the libraries that were loaded with this one until the process ends. Some, such as OpenMP's, leave threads
   running that would crash without their code. */
static void keep_dependencies(void *handle)
{
    struct link_map *loaded;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &loaded) != 0)
        return;
    const char *strings = NULL;
    for (const ElfW(Dyn) *entry = loaded->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            strings = (const char *)entry->d_un.d_ptr; // NOLINT(performance-no-int-to-ptr)
    for (const ElfW(Dyn) *entry = loaded->l_ld; strings && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED)
            dlopen(strings + entry->d_un.d_val, RTLD_LAZY | RTLD_NOLOAD);
}

status shared_library_open(const void *image, size_t size, void **handle)
{
    scratch folder;
    TRY(scratch_open(&folder));
    MEMORY_AUTO char *path = memory_format("%s/compiled.so", folder.path);
    status outcome = files_write(path, image, size);
    pthread_mutex_lock(&lock);
    reserve_what_is_free();
    if (outcome == STATUS_OK && !(*handle = dlopen(path, RTLD_NOW))) {
        const char *why = dlerror();
        outcome = FAIL("cannot load the compiled code: %s%s", why,
                       strstr(why, "failed to map") ? "; TMPDIR must allow programs to run" : "");
    }
    pthread_mutex_unlock(&lock);
    if (outcome == STATUS_OK)
        keep_dependencies(*handle);
    scratch_close(&folder);
    return outcome;
}
