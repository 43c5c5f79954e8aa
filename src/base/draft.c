#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/memory.h"

enum { MAX_WRITERS = 4096, MAX_NAME_SHOWN = 100 };

static status fail_with_errno(void)
{
    return FAIL("%s", strerror(errno));
}

/* Returns the path of a target's nth draft. It depends on the host, since a lock may not reach other hosts. */
static char *draft_path(const char *target, int number)
{
    const char *name = files_name(target);
    hash id = hash_bytes(hash_string(hash_of_host(), name), &number, sizeof number);
    size_t shown = strlen(name) <= MAX_NAME_SHOWN ? strlen(name) : 0;
    return memory_format("%.*s.%.*s.%08x" DRAFT_SUFFIX, (int)(name - target), target, (int)shown, name, (unsigned)id);
}

static void remove_if_abandoned(const char *path)
{
    int descriptor = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0)
        return;
    if (files_lock(descriptor, path) == FILES_LOCKED)
        unlink(path);
    close(descriptor);
}

/* Makes and locks the first draft that no other writer has. */
static status make_draft(draft *self, mode_t mode)
{
    for (int number = 0; number < MAX_WRITERS; number++) {
        MEMORY_AUTO char *path = draft_path(self->target, number);
        remove_if_abandoned(path);
        int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor < 0 && errno != EEXIST)
            return fail_with_errno();
        if (descriptor >= 0 && files_lock(descriptor, path) != FILES_TAKEN) {
            self->descriptor = descriptor;
            self->path = memory_format("%s", path);
            return STATUS_OK;
        }
        if (descriptor >= 0)
            close(descriptor);
    }
    return FAIL("more than %d others are writing it", MAX_WRITERS);
}

status draft_open(draft *self, const char *target)
{
    struct stat about;
    *self = (draft){.target = files_resolve(target), .descriptor = -1, .owner = getpid()};
    if (stat(target, &about) != 0)
        return errno == ENOENT ? make_draft(self, 0666) : fail_with_errno();
    if (S_ISREG(about.st_mode)) /* a rename would ignore that the file is read-only */
        return access(target, W_OK) == 0 ? make_draft(self, (about.st_mode & 0666) | 0600) : fail_with_errno();
    self->descriptor = open(target, O_WRONLY | O_CLOEXEC);
    return self->descriptor >= 0 ? STATUS_OK : fail_with_errno();
}

status draft_write(const draft *self, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t part = write(self->descriptor, (const char *)bytes + done, size - done);
        if (part < 0)
            return fail_with_errno();
        done += (size_t)part;
    }
    return STATUS_OK;
}

status draft_commit(draft *self, const char *other)
{
    if (!self->path)
        return STATUS_OK;
    MEMORY_AUTO char *target = files_resolve(other ? other : self->target);
    struct stat old;
    if (stat(target, &old) == 0) {
        (void)!fchown(self->descriptor, geteuid() == 0 ? old.st_uid : (uid_t)-1, old.st_gid);
        fchmod(self->descriptor, old.st_mode & 0777);
        if (fsync(self->descriptor) != 0) /* or a power cut could cost the old bytes and the new */
            return fail_with_errno();
    }
    /* A network file system reports a full disk at a close. Closing a duplicate keeps the lock. */
    if (close(fcntl(self->descriptor, F_DUPFD_CLOEXEC, 0)) != 0 || rename(self->path, target) != 0)
        return errno == EBUSY ? FAIL("it is a mount point, which cannot be replaced; mount its folder")
                              : fail_with_errno();
    free(self->path);
    self->path = NULL;
    return STATUS_OK;
}

void draft_close(draft *self)
{
    if (self->path && self->owner == getpid())
        unlink(self->path);
    if (self->target && self->descriptor >= 0)
        close(self->descriptor);
    free(self->path);
    free(self->target);
    *self = (draft){0};
}
