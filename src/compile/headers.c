/* A record reads "STAMP HASH PATH". While the stamp, from stat, is the same, the file need not be read. Otherwise the
   hash decides, so a file may be touched, copied, or seen from another node. Both are "-" for an absent file. */
#include "compile/headers.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "compile/tools/build_dir.h"

typedef struct {
    char text[17];
    struct timespec changed;
} stamp;

bool headers_add(memory_strings *paths, char *path)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (strcmp(paths->items[i], path) == 0) {
            free(path);
            return false;
        }
    }
    memory_strings_add(paths, path);
    return true;
}

/* Returns a make rule's next word and moves past it. A backslash precedes a blank or a #, and a $ is doubled. */
static char *take_word(const char **at)
{
    char *word = memory_copy(*at, strcspn(*at, "\n")), *to = word;
    for (; **at && **at != ' ' && **at != '\n'; ++*at) {
        const char *c = *at;
        *at += (c[0] == '\\' && c[1] && strchr(" \t#", c[1])) || (c[0] == '$' && c[1] == '$');
        *to++ = **at;
    }
    *to = '\0';
    return word;
}

/* The rule reads "unit: PATH PATH", with a backslash at the end of each line but the last. nvcc writes a blank before
   the colon, and also lists the names in #line directives. */
status headers_read_rule(const build_dir *dir, memory_strings *paths)
{
    MEMORY_AUTO char *rule = NULL;
    size_t size;
    TRY(build_dir_read(dir, HEADERS_RULE, &rule, &size));
    for (const char *at = rule + strcspn(rule, ":") + (*rule != '\0'); *(at += strspn(at, " \n"));) {
        char *word = take_word(&at);
        if (*word == '<' || strcmp(word, "\\") == 0 || strstr(word, files_name(dir->folder.path)))
            free(word);
        else
            headers_add(paths, word);
    }
    return STATUS_OK;
}

/* The stamp uses the ctime, since cp -p and tar set the mtime back. */
static stamp stamp_of(const char *path)
{
    struct stat about;
    stamp made = {.text = "-"};
    if (stat(path, &about) == 0) {
        made.changed = about.st_ctim;
        const int64_t facts[] = {(int64_t)about.st_ino, about.st_size, about.st_ctim.tv_sec, about.st_ctim.tv_nsec};
        hash sum = hash_bytes(HASH_START, facts, sizeof facts);
        snprintf(made.text, sizeof made.text, "%llx", (unsigned long long)(sum ^ sum >> 64));
    }
    return made;
}

static hash_text hash_of(const char *path)
{
    MEMORY_AUTO char *bytes = NULL;
    size_t size;
    if (files_read(path, &bytes, &size) != STATUS_OK)
        return (hash_text){"-"};
    return hash_format(hash_bytes(HASH_START, bytes, size));
}

/* A time with no nanoseconds may be from a file system that stores whole seconds, so it counts as later. */
static bool is_after(struct timespec changed, struct timespec started)
{
    if (changed.tv_sec != started.tv_sec)
        return changed.tv_sec > started.tv_sec;
    return changed.tv_nsec == 0 || changed.tv_nsec > started.tv_nsec;
}

/* Adds each folder of a list such as "a:b", with a final slash. An empty entry means the working folder. */
static void add_folders(memory_strings *folders, const char *list)
{
    for (const char *at = list && *list ? list : NULL; at;) {
        const char *colon = strchr(at, ':');
        int length = (int)strcspn(at, ":");
        headers_add(folders, memory_format("%.*s%s", length ? length : 1, length ? at : ".",
                                           length && at[length - 1] == '/' ? "" : "/"));
        at = colon ? colon + 1 : NULL;
    }
}

/* Returns the name by which a header in one of `folders`, or in a system folder, may have been included; else NULL. */
static const char *included_as(const char *path, const memory_strings *folders)
{
    for (size_t i = 0; i < folders->count; i++)
        if (strncmp(path, folders->items[i], strlen(folders->items[i])) == 0)
            return path + strlen(folders->items[i]);
    const char *system = strstr(path, "/include/");
    return system ? system + strlen("/include/") : NULL;
}

/* Returns the path of `name` in `folder`, or of its first missing subfolder: one record then covers all inside that. */
static char *place_in(const char *folder, const char *name)
{
    char *path = memory_format("%s%s", folder, name);
    for (char *slash = strchr(path + strlen(folder) - 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (*path && access(path, F_OK) != 0)
            break;
        *slash = '/';
    }
    return path;
}

static void add_cpath_places(memory_strings *paths)
{
    MEMORY_AUTO_STRINGS memory_strings folders = {0};
    add_folders(&folders, getenv("CPATH"));
    add_folders(&folders, getenv("CPLUS_INCLUDE_PATH"));
    for (size_t i = 0, count = paths->count; i < count; i++) {
        const char *name = included_as(paths->items[i], &folders);
        for (size_t j = 0; name && j < folders.count; j++)
            headers_add(paths, place_in(folders.items[j], name));
    }
}

static bool record(char **header, bool may_be_absent, struct timespec started)
{
    char *path = *header;
    hash_text contents = hash_of(path);
    stamp now = stamp_of(path); /* after the contents, so that a save between the two is seen */
    if (is_after(now.changed, started) || (!may_be_absent && *contents.digits == '-'))
        return false;
    *header = memory_format("%s %s %s", now.text, contents.digits, path);
    free(path);
    return true;
}

bool headers_record(memory_strings *headers, bool cpath, struct timespec started)
{
    size_t read_count = headers->count;
    if (cpath)
        add_cpath_places(headers);
    for (size_t i = 0; i < headers->count; i++)
        if (!record(&headers->items[i], i >= read_count, started))
            return false;
    return true;
}

static bool begins_with_word(const char *text, const char *word)
{
    return strncmp(text, word, strlen(word)) == 0 && text[strlen(word)] == ' ';
}

bool headers_unchanged(const memory_strings *records)
{
    for (size_t i = 0; i < records->count; i++) {
        const char *line = records->items[i], *contents = strchr(line, ' ') + 1, *path = strchr(contents, ' ') + 1;
        if (!begins_with_word(line, stamp_of(path).text) &&
            (*line == '-' || !begins_with_word(contents, hash_of(path).digits)))
            return false;
    }
    return true;
}
