#include "compile/build_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/interrupt.h"

status build_dir_open(char **folder)
{
    *folder = memory_format("%s/gpulua-XXXXXX", files_temporary());
    if (mkdtemp(*folder))
        return STATUS_OK;
    status outcome = FAIL("cannot make a folder in %s: %s; set TMPDIR", files_temporary(), strerror(errno));
    free(*folder);
    return outcome;
}

char *build_dir_close(char *folder)
{
    MEMORY_AUTO char *path = memory_format("%s/gpulua_log", folder);
    char *log = NULL;
    size_t size;
    if (access(path, F_OK) == 0)
        files_read(path, &log, &size);
    files_remove_tree(folder);
    free(folder);
    return log ? log : memory_copy("", 0);
}

status build_dir_write(const char *folder, const char *name, char *text)
{
    MEMORY_AUTO char *path = memory_format("%s/%s", folder, name);
    status outcome = files_write(path, text, strlen(text));
    free(text);
    return outcome;
}

status build_dir_read(const char *folder, const char *name, char **bytes, size_t *size)
{
    MEMORY_AUTO char *path = memory_format("%s/%s", folder, name);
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

/* Returns the environment with TMPDIR set to the folder, so that even a killed program leaves no files behind. */
static memory_strings environment_in(const char *folder)
{
    memory_strings settings = {0};
    memory_strings_add(&settings, memory_format("TMPDIR=%s", folder));
    for (char **each = environ; *each; each++)
        if (strncmp(*each, "TMPDIR=", strlen("TMPDIR=")) != 0)
            memory_strings_add(&settings, memory_format("%s", *each));
    return settings;
}

status build_dir_run(const char *folder, const memory_strings *command)
{
    MEMORY_AUTO char *log = memory_format("%s/gpulua_log", folder);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT | O_APPEND, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child;
    MEMORY_AUTO_STRINGS memory_strings settings = environment_in(folder);
    int error = posix_spawnp(&child, command->items[0], &actions, NULL, command->items, settings.items);
    posix_spawn_file_actions_destroy(&actions);
    return error ? FAIL_AS(STATUS_UNAVAILABLE, "%s", strerror(error)) : await(child, command->items[0]);
}

char *build_dir_identify(const char *const *files, const char *const *variables)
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
