#include "compile/includes.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "compile/headers.h"

typedef struct {
    const char *const *options;
    const includes_stand_in *stand_ins;
    includes found;
    memory_strings inodes; /* of the files in `found`: "../" can give one file any number of paths */
} walk;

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

/* Returns the path of `name` in one of the places where the compiler seeks it, or NULL if no file is there. Place 0 is
   beside `includer`, and place N is the folder of the Nth option if that is an -I. */
static char *find_in(size_t place, const char *name, const char *includer, const char *const *options,
                     struct stat *about)
{
    const char *option = place ? options[place - 1] : "";
    if (place && strncmp(option, "-I", 2) != 0)
        return NULL;
    char *path = *name == '/' ? memory_format("%s", name)
                 : place      ? memory_format("%s/%s", option + 2 + strspn(option + 2, "= "), name)
                              : memory_format("%.*s%s", (int)(files_name(includer) - includer), includer, name);
    if (stat(path, about) == 0 && S_ISREG(about->st_mode))
        return path;
    free(path);
    return NULL;
}

static void add_included(walk *self, const char *text, const char *includer);

/* Lists the new files that the header name at `*at` may stand for, and moves past the name. */
static void add_named(walk *self, const char **at, const char *includer)
{
    size_t place = **at == '"' ? 0 : 1;
    MEMORY_AUTO char *name = take_name(at);
    self->found.is_incomplete |= !name;
    for (struct stat about; name && (place == 0 || self->options[place - 1]); place++) {
        char *path = find_in(place, name, includer, self->options, &about);
        if (path &&
            headers_add(&self->inodes, memory_format("%jx:%jx", (uintmax_t)about.st_ino, (uintmax_t)about.st_dev)))
            memory_strings_add(&self->found.paths, path);
        else
            free(path);
    }
    for (const includes_stand_in *each = self->stand_ins; name && each && each->name; each++)
        if (strcmp(each->name, name) == 0)
            add_included(self, each->text, "./");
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
    add_included(&self, source, "./");
    for (size_t i = 0; i < self.found.paths.count; i++) {
        MEMORY_AUTO char *header = NULL;
        size_t size;
        if (files_read(self.found.paths.items[i], &header, &size) == STATUS_OK) {
            self.found.has_byte_order_mark |= skip_byte_order_mark(header) != header;
            add_included(&self, header, self.found.paths.items[i]);
        }
    }
    memory_strings_free(&self.inodes);
    return self.found;
}

bool includes_has_text_file(const char *name, const char *const *options)
{
    struct stat about;
    for (size_t place = 1; options[place - 1]; place++) {
        MEMORY_AUTO char *path = find_in(place, name, NULL, options, &about);
        if (path && !(about.st_mode & S_IXUSR))
            return true;
    }
    return false;
}

/* Returns the real path of the file that the compiler takes for the header name at `*at`, or NULL if no folder has
   it. Moves past the name. */
static char *resolve(const char **at, const char *includer, const char *const *options)
{
    size_t place = includer && **at == '"' ? 0 : 1;
    MEMORY_AUTO char *name = take_name(at), *path = NULL;
    for (struct stat about; name && !path && (place == 0 || options[place - 1]); place++)
        path = find_in(place, name, includer, options, &about);
    return path ? realpath(path, NULL) : NULL;
}

char *includes_with_real_paths(const char *text, const char *path, const char *const *options)
{
    char *copy;
    size_t size;
    FILE *out = open_memstream(&copy, &size);
    text = skip_byte_order_mark(text);
    for (const char *at = text, *name; (name = at = next_include(at));) {
        MEMORY_AUTO char *real = resolve(&at, path, options);
        if (real && !strpbrk(real, "\"\n")) {
            fprintf(out, "%.*s\"%s\"", (int)(name - text), text, real);
            text = at;
        }
    }
    fputs(text, out);
    fclose(out);
    return copy;
}
