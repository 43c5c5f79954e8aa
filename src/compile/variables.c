#include "compile/variables.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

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

/* gpulua's own variables are left out, and so are the compiler's, such as $str for a string. */
static void list_table(const elf *file, Elf64_Shdr table, memory_strings *symbols)
{
    Elf64_Sym symbol;
    for (uint64_t at = 0; at < table.sh_size && at < file->size; at += sizeof symbol) {
        read_at(file, table.sh_offset + at, &symbol, sizeof symbol);
        const char *name = string_at(file, table.sh_link, symbol.st_name);
        if (symbol.st_size && holds_variables(file, symbol.st_shndx) && !strstr(name, "gpulua") && !strchr(name, '$'))
            memory_strings_add(symbols, memory_format("%s", name));
    }
}

void variables_list(const char *image, size_t size, memory_strings *symbols)
{
    elf file = {.bytes = image, .size = size};
    read_at(&file, 0, &file.header, sizeof file.header);
    unsigned wanted = file.header.e_machine == EM_CUDA ? SHT_SYMTAB : SHT_DYNSYM;
    for (size_t i = 0; memcmp(file.header.e_ident, ELFMAG, SELFMAG) == 0 && i < file.header.e_shnum; i++)
        if (section_at(&file, i).sh_type == wanted)
            list_table(&file, section_at(&file, i), symbols);
}
