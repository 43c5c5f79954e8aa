#include "base/files.h"

#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum { MAX_LINKS = 40 };

static const char *root;

static void find_root(void)
{
    static char executable[PATH_MAX];
    root = realpath("/proc/self/exe", executable) ? dirname(dirname(executable)) : ".";
}

const char *files_root(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_root);
    return root;
}

const char *files_temporary(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

char *files_expand(const char *path)
{
    const char *home = strncmp(path, "~/", 2) == 0 ? getenv("HOME") : NULL;
    return memory_format("%s%s", home ? home : "", home ? path + 1 : path);
}

char *files_resolve(const char *path)
{
    char *place = memory_format("%s", path), text[PATH_MAX];
    ssize_t length;
    for (int links = 0; links < MAX_LINKS && (length = readlink(place, text, sizeof text)) > 0; links++) {
        MEMORY_AUTO char *link = place;
        place = memory_format("%.*s%.*s", *text == '/' ? 0 : (int)(files_name(link) - link), link, (int)length, text);
    }
    MEMORY_AUTO char *last = place, *folder = memory_format("%.*s.", (int)(files_name(last) - last), last);
    if (!realpath(folder, text))
        return memory_format("%s", last);
    return memory_format("%s/%s", strcmp(text, "/") == 0 ? "" : text, files_name(last));
}

const char *files_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *files_find_program(const char *name)
{
    if (strchr(name, '/'))
        return memory_format("%s", name);
    for (const char *rest = getenv("PATH"); rest && *rest; rest += strspn(rest, ":")) {
        int length = (int)strcspn(rest, ":");
        char *path = memory_format("%.*s/%s", length, rest, name);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
        rest += length;
    }
    return NULL;
}

status files_read(const char *path, char **bytes, size_t *size)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL("cannot read %s: %s", path, strerror(errno));
    struct stat about;
    *bytes = fstat(fileno(file), &about) == 0 ? malloc((size_t)about.st_size + 1) : NULL;
    if (*bytes) {
        *size = fread(*bytes, 1, (size_t)about.st_size, file);
        (*bytes)[*size] = '\0';
    }
    status result = STATUS_OK;
    if (!*bytes || ferror(file)) {
        result = FAIL("cannot read %s: %s", path, strerror(errno));
        free(*bytes);
        *bytes = NULL;
    }
    fclose(file);
    return result;
}

status files_write(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wbe");
    bool written = file && fwrite(bytes, 1, size, file) == size;
    if ((file && fclose(file) != 0) || !written)
        return FAIL("cannot write %s: %s", path, strerror(errno));
    return STATUS_OK;
}

void files_make_folders(const char *path, unsigned mode)
{
    MEMORY_AUTO char *partial = memory_format("%s/", path);
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, mode);
        *slash = '/';
    }
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk)
{
    return remove(path);
}

void files_remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

files_locking files_lock(int descriptor, const char *path)
{
    struct stat held, named;
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? FILES_TAKEN : FILES_NO_LOCKS;
    bool same = fstat(descriptor, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
    return same ? FILES_LOCKED : FILES_TAKEN;
}

char *files_identify(const char *const *files, const char *const *variables)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (; *files; files++) {
        struct stat about = {0};
        stat(*files, &about);
        fprintf(out, "%lld:%lld.%ld %s\n", (long long)about.st_size, (long long)about.st_mtim.tv_sec,
                about.st_mtim.tv_nsec, *files);
    }
    for (; *variables; variables++) {
        const char *value = getenv(*variables);
        fprintf(out, "%s=%s\n", *variables, value ? value : "");
    }
    fclose(out);
    return text;
}
