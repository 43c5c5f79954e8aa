#include "compile/variables.h"

#include <elf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

typedef struct {
    const char *bytes;
    size_t size;
    Elf64_Ehdr header;
} elf;

/* A user's file may be damaged, so whatever lies outside it reads as zeros. */
static void read_at(const elf *file, uint64_t offset, void *to, size_t size)
{
    if (offset <= file->size && size <= file->size - offset)
        memcpy(to, file->bytes + offset, size);
    else
        memset(to, 0, size);
}

static Elf64_Shdr section_at(const elf *file, size_t index)
{
    Elf64_Shdr found = {0};
    if (index < file->header.e_shnum)
        read_at(file, file->header.e_shoff + index * sizeof found, &found, sizeof found);
    return found;
}

static const char *string_at(const elf *file, size_t table, uint64_t offset)
{
    offset += section_at(file, table).sh_offset;
    return offset < file->size && memchr(file->bytes + offset, 0, file->size - offset) ? file->bytes + offset : "";
}

/* Constant and shared memory lie in other sections. */
static bool holds_variables(const elf *file, size_t section)
{
    const char *name = string_at(file, file->header.e_shstrndx, section_at(file, section).sh_name);
    return strcmp(name, ".nv.global") == 0 || strcmp(name, ".nv.global.init") == 0 || strcmp(name, ".data") == 0 ||
           strcmp(name, ".bss") == 0;
}

static void add(variables *list, const char *symbol, size_t length, int64_t offset, size_t bytes)
{
    list->items = memory_resize(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count++] = (variable){memory_copy(symbol, length), offset, bytes};
}

/* gpulua's own variables are not, nor the compiler's, such as $str for a string. */
static bool is_users(const char *name, size_t length)
{
    return length > 0 && strcspn(name, "$.") >= length && !memmem(name, length, "gpulua", strlen("gpulua"));
}

static const char *read_symbol(const elf *file, const Elf64_Shdr *table, uint64_t index, Elf64_Sym *symbol)
{
    if (index >= table->sh_size / sizeof *symbol || index >= file->size / sizeof *symbol)
        return NULL;
    read_at(file, table->sh_offset + index * sizeof *symbol, symbol, sizeof *symbol);
    return string_at(file, table->sh_link, symbol->st_name);
}

/* A library for the host does not export its static variables, so they are placed by one that every kernel brings. */
static void list_table(const elf *file, const Elf64_Shdr *table, variables *list)
{
    static const char anchor[] = "gpulua_keep_0";
    Elf64_Sym symbol;
    const char *name;
    uint64_t anchor_at = 0;
    for (uint64_t i = 0; file->header.e_machine != EM_CUDA && (name = read_symbol(file, table, i, &symbol)); i++)
        anchor_at = strcmp(name, anchor) == 0 ? symbol.st_value : anchor_at;
    for (uint64_t i = 0; (name = read_symbol(file, table, i, &symbol)); i++) {
        if (!symbol.st_size || !holds_variables(file, symbol.st_shndx) || !is_users(name, strlen(name)))
            continue;
        if (anchor_at)
            add(list, anchor, strlen(anchor), (int64_t)(symbol.st_value - anchor_at), symbol.st_size);
        else
            add(list, name, strlen(name), 0, 0);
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
    elf file = {.bytes = image, .size = size};
    read_at(&file, 0, &file.header, sizeof file.header);
    bool is_elf = memcmp(file.header.e_ident, ELFMAG, SELFMAG) == 0;
    if (!is_elf)
        list_ptx(image, &list);
    for (size_t i = 0; is_elf && i < file.header.e_shnum; i++) {
        const Elf64_Shdr section = section_at(&file, i);
        if (section.sh_type == SHT_SYMTAB)
            list_table(&file, &section, &list);
    }
    return list;
}

void variables_free(variables *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].symbol);
    free(list->items);
    *list = (variables){0};
}
