#include "compile/variables.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "compile/elf_symbols.h"

/* Constant and shared memory lie in other sections. */
static bool holds_variables(const char *section)
{
    return strcmp(section, ".nv.global") == 0 || strcmp(section, ".nv.global.init") == 0 ||
           strcmp(section, ".data") == 0 || strcmp(section, ".bss") == 0;
}

static void add(variables *list, const char *symbol, size_t length, int64_t offset, size_t bytes)
{
    list->items = memory_resize(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count++] = (variable){memory_copy(symbol, length), offset, bytes};
}

/* Whether a variable is the user's: not gpulua's own, nor the compiler's, such as $str for a string. */
static bool is_users(const char *name, size_t length)
{
    return length > 0 && strcspn(name, "$.") >= length && !memmem(name, length, "gpulua", strlen("gpulua"));
}

/* A library for the host does not export its static variables. They are located by their offset from an exported
   variable that comes with the first kernel. */
static void list_elf(const elf_symbols *file, variables *list)
{
    static const char anchor[] = "gpulua_signature_0";
    elf_symbol symbol;
    uint64_t anchor_at = 0;
    for (size_t i = 0; file->header.e_machine != EM_CUDA && elf_symbols_at(file, i, &symbol); i++)
        anchor_at = strcmp(symbol.name, anchor) == 0 ? symbol.entry.st_value : anchor_at;
    for (size_t i = 0; elf_symbols_at(file, i, &symbol); i++) {
        size_t length = strlen(symbol.name);
        if (!symbol.entry.st_size || !holds_variables(symbol.section_name) || !is_users(symbol.name, length))
            continue;
        if (anchor_at)
            add(list, anchor, strlen(anchor), (int64_t)(symbol.entry.st_value - anchor_at), symbol.entry.st_size);
        else
            add(list, symbol.name, length, 0, 0);
    }
}

/* A definition is a line such as: .visible .global .align 4 .b8 table[16] = {1, 2}; */
static void list_ptx(const char *text, variables *list)
{
    for (const char *at = text; (at = strstr(at, ".global ")); at++) {
        const char *end = at + strcspn(at, "[=;\n");
        while (end[-1] == ' ')
            end--;
        const char *name = end;
        while (name > at && name[-1] != ' ' && name[-1] != '\t')
            name--;
        if ((at == text || strchr(" \t\n", at[-1])) && at[strlen(".global ")] == '.' &&
            is_users(name, (size_t)(end - name)))
            add(list, name, (size_t)(end - name), 0, 0);
    }
}

variables variables_of(const char *image, size_t size)
{
    variables list = {0};
    elf_symbols file;
    if (elf_symbols_open(image, size, &file))
        list_elf(&file, &list);
    else
        list_ptx(image, &list);
    return list;
}

void variables_free(variables *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].symbol);
    free(list->items);
    *list = (variables){0};
}
