#include "base/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/memory.h"

/* Returns how every folder's name begins. It depends on the host, since a lock may not reach other hosts. */
static char *prefix(void)
{
    return memory_format("gpulua-scratch-%08x-", (unsigned)hash_of_host());
}

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void remove_if_abandoned(const char *name)
{
    MEMORY_AUTO char *path = memory_format("%s/%s", files_temporary(), name);
    struct stat about;
    int lock = open_folder(path);
    if (lock < 0)
        return;
    if (fstat(lock, &about) == 0 && about.st_uid == geteuid() && files_lock(lock, path) == FILES_LOCKED)
        files_remove_tree(path);
    close(lock);
}

void scratch_remove_abandoned(void)
{
    MEMORY_AUTO char *start = prefix();
    DIR *folder = opendir(files_temporary());
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strncmp(entry->d_name, start, strlen(start)) == 0)
            remove_if_abandoned(entry->d_name);
    closedir(folder);
}

status scratch_open(scratch *self)
{
    static atomic_flag tidied = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&tidied))
        scratch_remove_abandoned();
    MEMORY_AUTO char *start = prefix();
    for (*self = (scratch){0}; !self->path;) { /* until it is locked, another process may take a folder for abandoned */
        MEMORY_AUTO char *path = memory_format("%s/%sXXXXXX", files_temporary(), start);
        if (!mkdtemp(path) || ((self->lock = open_folder(path)) < 0 && errno != ENOENT))
            return FAIL("cannot make a folder in %s: %s; set TMPDIR", files_temporary(), strerror(errno));
        if (self->lock >= 0 && files_lock(self->lock, path) != FILES_TAKEN)
            self->path = memory_format("%s", path);
        else if (self->lock >= 0)
            close(self->lock);
    }
    return STATUS_OK;
}

void scratch_close(scratch *self)
{
    if (!self->path)
        return;
    files_remove_tree(self->path);
    close(self->lock);
    free(self->path);
    self->path = NULL;
}
