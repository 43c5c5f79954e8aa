#include "compile/includes.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "compile/headers.h"

typedef struct {
    const includes_search *search;
    memory_strings *paths;
    memory_strings names; /* those already sought in the folders */
    memory_strings files; /* those already listed, by inode, since one file may have paths without end */
} walk;

/* Lists the file, if it is one and is new. includes_list reads it later. */
static void add_file(walk *self, const char *folder, const char *name)
{
    char *path = *name == '/' ? memory_format("%s", name) : memory_format("%s/%s", folder, name);
    struct stat about;
    if (stat(path, &about) == 0 && S_ISREG(about.st_mode) &&
        headers_add(&self->files,
                    memory_format("%llx:%llx", (unsigned long long)about.st_ino, (unsigned long long)about.st_dev)))
        memory_strings_add(self->paths, path);
    else
        free(path);
}

/* The opening quote or bracket of the next #include's name, or NULL. */
static const char *next_include(const char *text, const char *from)
{
    for (const char *word; (word = strstr(from, "include"));) {
        const char *before = word;
        while (before > text && (before[-1] == ' ' || before[-1] == '\t'))
            before--;
        from = word + strlen("include");
        from += strspn(from, " \t");
        if (before > text && before[-1] == '#' && (*from == '"' || *from == '<'))
            return from;
    }
    return NULL;
}

static void add_included(walk *self, const char *text, const char *beside);

static void seek(walk *self, const char *name)
{
    if (!headers_add(&self->names, memory_format("%s", name)))
        return;
    for (size_t i = 0; i < self->search->folders.count; i++)
        add_file(self, self->search->folders.items[i], name);
    for (size_t i = 0; i < self->search->stand_in_count; i++)
        if (strcmp(self->search->stand_ins[i].name, name) == 0)
            add_included(self, self->search->stand_ins[i].text, ".");
}

static void add_included(walk *self, const char *text, const char *beside)
{
    for (const char *opener = text; (opener = next_include(text, opener));) {
        char *name = memory_copy(opener + 1, strcspn(opener + 1, *opener == '"' ? "\"\n" : ">\n"));
        if (*opener == '"')
            add_file(self, beside, name);
        seek(self, name);
        free(name);
    }
}

void includes_list(const includes_search *search, const char *text, memory_strings *paths)
{
    walk self = {.search = search, .paths = paths};
    add_included(&self, text, ".");
    for (size_t i = 0; i < paths->count; i++) {
        char *header, *path = memory_format("%s", paths->items[i]);
        size_t size;
        if (files_read(path, &header, &size) == STATUS_OK) {
            add_included(&self, header, dirname(path));
            free(header);
        }
        free(path);
    }
    memory_strings_free(&self.names);
    memory_strings_free(&self.files);
}
