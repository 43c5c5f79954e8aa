#include "compile/includes.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"

typedef struct {
    const char *const *options;
    const includes_stand_in *stand_ins;
    includes found;
    void *names; /* a tsearch tree of the names already sought in the folders */
    void *files; /* another, of the inodes already listed: "../" gives one file endless paths */
} walk;

/* Adds a string to a tsearch tree, or frees it if it is there. Returns whether it was new. */
static bool add_once(void **tree, char *text)
{
    char **node = tsearch(text, tree, (int (*)(const void *, const void *))strcmp);
    if (node && *node == text)
        return true;
    free(text);
    return false;
}

static const char *skip_byte_order_mark(const char *text)
{
    return strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? text + 3 : text;
}

/* Skips what may lie between the words of a directive: blanks, block comments and continued lines. */
static const char *skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t");
        if (at[0] == '\\' && (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n'))) {
            at = strchr(at, '\n') + 1;
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else {
            return at;
        }
    }
}

/* Returns what follows the next #include in the lines from `line` on, or NULL. */
static const char *next_include(const char *line)
{
    while (*line) {
        const char *at = line + strcspn(line, "#\n"), *before = at;
        while (before > line && (before[-1] == ' ' || before[-1] == '\t'))
            before--;
        if (*at == '#' && (before == line || (before - line >= 2 && strncmp(before - 2, "*/", 2) == 0))) {
            at = skip_blanks(at + 1);
            if (strncmp(at, "include", strlen("include")) == 0)
                return skip_blanks(at + strlen("include"));
        }
        line = at + (*at == '#' || *at == '\n');
    }
    return NULL;
}

/* Returns the header's name in the "NAME" or <NAME> at `*at`, and moves past that. Returns NULL for anything else. */
static char *take_name(const char **at)
{
    if (**at != '"' && **at != '<')
        return NULL;
    char *name = memory_copy(*at + 1, strcspn(*at + 1, **at == '"' ? "\"\n" : ">\n"));
    *at += 1 + strlen(name);
    *at += **at == '"' || **at == '>';
    return name;
}

/* Returns the path of `name` beside the file `includer`, or in the working folder if that is NULL. */
static char *path_beside(const char *includer, const char *name)
{
    includer = *name == '/' ? "" : includer ? includer : "./";
    return memory_format("%.*s%s", (int)(files_name(includer) - includer), includer, name);
}

/* Returns the path of `name` in the folder of an -I option, or NULL for any other option. */
static char *path_in(const char *option, const char *name)
{
    if (strncmp(option, "-I", 2) != 0)
        return NULL;
    return *name == '/' ? memory_format("%s", name)
                        : memory_format("%s/%s", option + 2 + strspn(option + 2, "= "), name);
}

static bool is_file(const char *path, struct stat *about)
{
    return path && stat(path, about) == 0 && S_ISREG(about->st_mode);
}

/* Lists the file if it exists and is new, and takes over `path`. includes_find reads the file later. */
static void add_file(walk *self, char *path)
{
    struct stat about;
    if (is_file(path, &about) && add_once(&self->files, memory_format("%llx:%llx", (unsigned long long)about.st_ino,
                                                                      (unsigned long long)about.st_dev)))
        memory_strings_add(&self->found.paths, path);
    else
        free(path);
}

static void add_included(walk *self, const char *text, const char *includer);

/* Lists the files that the header name at `*at` may stand for, and moves past the name. */
static void add_named(walk *self, const char **at, const char *includer)
{
    bool is_quoted = **at == '"';
    char *name = take_name(at);
    if (!name) {
        self->found.is_incomplete = true;
        return;
    }
    if (is_quoted)
        add_file(self, path_beside(includer, name));
    if (!add_once(&self->names, name))
        return;
    for (const char *const *option = self->options; *option; option++)
        add_file(self, path_in(*option, name));
    for (const includes_stand_in *each = self->stand_ins; each && each->name; each++)
        if (strcmp(each->name, name) == 0)
            add_included(self, each->text, NULL);
}

static void add_included(walk *self, const char *text, const char *includer)
{
    for (const char *at = skip_byte_order_mark(text); (at = next_include(at));)
        add_named(self, &at, includer);
    /* A header that is only asked about counts too, since the code changes when it appears. */
    for (const char *at = text; (at = strstr(at, "__has_include"));) {
        self->found.is_incomplete = true;
        at = skip_blanks(at + strlen("__has_include"));
        at = skip_blanks(at + (*at == '('));
        add_named(self, &at, includer);
    }
}

includes includes_find(const char *source, const char *const *options, const includes_stand_in *stand_ins)
{
    walk self = {.options = options, .stand_ins = stand_ins};
    add_included(&self, source, NULL);
    for (size_t i = 0; i < self.found.paths.count; i++) {
        char *header;
        size_t size;
        if (files_read(self.found.paths.items[i], &header, &size) == STATUS_OK) {
            self.found.has_byte_order_mark |= skip_byte_order_mark(header) != header;
            add_included(&self, header, self.found.paths.items[i]);
            free(header);
        }
    }
    tdestroy(self.names, free);
    tdestroy(self.files, free);
    return self.found;
}

/* Returns the real path of the file that the compiler takes for the header name at `*at`, or NULL if no folder has
   it. Moves past the name. */
static char *resolve(const char **at, const char *includer, const char *const *options)
{
    bool is_beside = includer && **at == '"';
    char *name = take_name(at), *path = name && is_beside ? path_beside(includer, name) : NULL;
    struct stat about;
    for (; name && *options && !is_file(path, &about); options++) {
        free(path);
        path = path_in(*options, name);
    }
    char *real = is_file(path, &about) ? realpath(path, NULL) : NULL;
    free(path);
    free(name);
    return real;
}

char *includes_with_real_paths(const char *text, const char *path, const char *const *options)
{
    char *copy;
    size_t size;
    FILE *out = open_memstream(&copy, &size);
    text = skip_byte_order_mark(text);
    for (const char *at = text, *name; (name = at = next_include(at));) {
        char *real = resolve(&at, path, options);
        if (real && !strpbrk(real, "\"\n")) {
            fprintf(out, "%.*s\"%s\"", (int)(name - text), text, real);
            text = at;
        }
        free(real);
    }
    fputs(text, out);
    fclose(out);
    return copy;
}
