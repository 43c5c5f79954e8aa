#include "base/shared_library.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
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

/* Returns the name in the first entry with this tag from `*entry` on, and moves past it. Returns NULL at the end. */
static const char *next_name(const struct link_map *loaded, const ElfW(Dyn) * *entry, long tag)
{
    const char *strings = NULL;
    for (const ElfW(Dyn) *each = loaded->l_ld; each->d_tag != DT_NULL; each++)
        if (each->d_tag == DT_STRTAB)
            strings = (const char *)each->d_un.d_ptr; // NOLINT(performance-no-int-to-ptr)
    for (; strings && (*entry)->d_tag != DT_NULL; ++*entry)
        if ((*entry)->d_tag == tag)
            return strings + (*entry)++->d_un.d_val;
    return NULL;
}

/* Keeps the libraries that were loaded with this one until the process ends. Some, such as OpenMP's, leave threads
   running that would crash without their code. */
static void keep_dependencies(void *handle)
{
    struct link_map *loaded;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &loaded) != 0)
        return;
    const ElfW(Dyn) *entry = loaded->l_ld;
    for (const char *name; (name = next_name(loaded, &entry, DT_NEEDED));)
        dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

/* The loader gives a library that it has by its path or its soname, and does not look at the file again. */
static status check_required(void *handle, const char *path, const struct stat *file)
{
    static struct required {
        struct required *next;
        void *handle;
        struct stat file;
    } * all;
    struct required *known = all;
    while (known && known->handle != handle)
        known = known->next;
    if (!known) {
        known = memory_new(1, sizeof *known);
        *known = (struct required){all, handle, *file};
        all = known;
    }
    if (known->file.st_ino != file->st_ino || memcmp(&known->file.st_mtim, &file->st_mtim, sizeof file->st_mtim) != 0)
        return FAIL("%s has changed since this process loaded it; start gpulua again, or link a .a file", path);
    struct link_map *loaded, *first = NULL;
    dlinfo(handle, RTLD_DI_LINKMAP, &loaded);
    const char *soname = next_name(loaded, &(const ElfW(Dyn) *){loaded->l_ld}, DT_SONAME);
    void *named = soname ? dlopen(soname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!named || named == handle || dlinfo(named, RTLD_DI_LINKMAP, &first) != 0)
        return STATUS_OK;
    return FAIL("%s cannot be used, since this process has loaded %s, which also has the soname %s; give each its own, "
                "or link a .a file",
                path, first->l_name, soname);
}

status shared_library_require(const char *path)
{
    struct stat file;
    pthread_mutex_lock(&lock);
    reserve_what_is_free();
    void *handle = stat(path, &file) == 0 ? dlopen(path, RTLD_NOW) : NULL;
    status outcome = handle ? check_required(handle, path, &file) : STATUS_OK;
    pthread_mutex_unlock(&lock);
    return outcome;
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
