#include "compile/tools/build_dir.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/interrupt.h"

status build_dir_open(build_dir *dir)
{
    TRY(scratch_open(&dir->folder));
    if ((dir->log = memfd_create("gpulua_log", MFD_CLOEXEC)) >= 0)
        return STATUS_OK;
    status outcome = FAIL("cannot keep a compiler's messages: %s", strerror(errno));
    scratch_close(&dir->folder);
    return outcome;
}

char *build_dir_take_log(const build_dir *dir)
{
    off_t size = lseek(dir->log, 0, SEEK_END);
    char *log = memory_new((size_t)size + 1, 1);
    (void)!pread(dir->log, log, (size_t)size, 0);
    (void)!ftruncate(dir->log, 0);
    lseek(dir->log, 0, SEEK_SET);
    return log;
}

char *build_dir_close(build_dir *dir)
{
    char *log = build_dir_take_log(dir);
    close(dir->log);
    scratch_close(&dir->folder);
    return log;
}

status build_dir_write(const build_dir *dir, const char *name, char *text)
{
    MEMORY_AUTO char *path = memory_format("%s/%s", dir->folder.path, name);
    status outcome = files_write(path, text, strlen(text));
    free(text);
    return outcome;
}

status build_dir_read(const build_dir *dir, const char *name, char **bytes, size_t *size)
{
    MEMORY_AUTO char *path = memory_format("%s/%s", dir->folder.path, name);
    return files_read(path, bytes, size);
}

static status await(pid_t child, const char *program)
{
    int ending = 1;
    while (waitpid(child, &ending, 0) < 0 && errno == EINTR)
        if (interrupt_signal())
            kill(child, SIGTERM);
    TRY(interrupt_check());
    return ending == 0 ? STATUS_OK : FAIL("%s failed", files_name(program));
}

/* Returns the environment with TMPDIR set to the folder, so that even a killed program leaves no files behind.
   LANGUAGE keeps the messages in English, since gpulua reads them. */
static memory_strings environment_in(const char *folder)
{
    memory_strings settings = {0};
    memory_strings_add(&settings, memory_format("TMPDIR=%s", folder));
    memory_strings_add(&settings, memory_format("LANGUAGE=C"));
    for (char **each = environ; *each; each++)
        if (strncmp(*each, "TMPDIR=", strlen("TMPDIR=")) != 0 && strncmp(*each, "LANGUAGE=", strlen("LANGUAGE=")) != 0)
            memory_strings_add(&settings, memory_format("%s", *each));
    return settings;
}

status build_dir_run(const build_dir *dir, const memory_strings *command)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, dir->log, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child;
    MEMORY_AUTO_STRINGS memory_strings settings = environment_in(dir->folder.path);
    int error = posix_spawnp(&child, command->items[0], &actions, NULL, command->items, settings.items);
    posix_spawn_file_actions_destroy(&actions);
    return error ? FAIL_AS(STATUS_UNAVAILABLE, "%s", strerror(error)) : await(child, command->items[0]);
}
