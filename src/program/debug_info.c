#include "program/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>

#include "base/demangle.h"
#include "base/files.h"
#include "base/memory.h"

/* A compilation unit, with its functions that have code. Listing those reads the whole unit, so it is done once. */
typedef struct unit {
    struct unit *next;
    Dwarf_Die die;
    Dwarf_Die *functions;
    size_t count;
} unit;

typedef struct {
    uint64_t address;
    debug_place place;
} known_place;

typedef struct opened_binary {
    struct opened_binary *next;
    char *path;
    int64_t modified;
    Dwfl *session;
    Dwfl_Module *module; /* NULL if the file is outdated */
    unit *units;
    void *places; /* a tree of known_place */
} opened_binary;

struct debug_info {
    opened_binary *binaries;
};

/* Looks by build id, and then beside the binary. elfutils' standard search would also ask servers. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *path,
                           const char *link, GElf_Word checksum, char **found)
{
    int file = dwfl_build_id_find_debuginfo(module, data, name, base, path, link, checksum, found);
    for (int i = 0; i < 2 && file < 0 && path && link; i++) {
        free(*found);
        *found = memory_format("%.*s%s%s", (int)(files_name(path) - path), path, i ? ".debug/" : "", link);
        file = strcmp(*found, path) != 0 ? open(*found, O_RDONLY | O_CLOEXEC) : -1;
    }
    if (file < 0) {
        free(*found);
        *found = NULL;
    }
    return file;
}

static opened_binary *open_binary(debug_info *self, const tree_binary *binary)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
    for (opened_binary *each = self->binaries; each; each = each->next)
        if (each->modified == binary->modified && strcmp(each->path, binary->path) == 0)
            return each;
    opened_binary *made = memory_new(1, sizeof *made);
    *made =
        (opened_binary){self->binaries, memory_format("%s", binary->path), binary->modified, dwfl_begin(&callbacks)};
    struct stat about;
    if (stat(made->path, &about) == 0 && S_ISREG(about.st_mode) &&
        about.st_mtim.tv_sec * INT64_C(1000000000) + about.st_mtim.tv_nsec == made->modified)
        made->module = dwfl_report_elf(made->session, made->path, made->path, -1, 0, true);
    dwfl_report_end(made->session, NULL, NULL);
    return self->binaries = made;
}

static int add_function(Dwarf_Die *function, void *data)
{
    unit *within = data;
    if (dwarf_hasattr(function, DW_AT_low_pc) || dwarf_hasattr(function, DW_AT_ranges)) {
        within->functions = memory_resize(within->functions, within->count + 1, sizeof *function);
        within->functions[within->count++] = *function;
    }
    return DWARF_CB_OK;
}

/* Asks each unit, since not every compiler writes the index of addresses. */
static unit *find_unit(opened_binary *binary, Dwarf *dwarf, Dwarf_Addr address)
{
    for (unit *each = binary->units; each; each = each->next)
        if (dwarf_haspc(&each->die, address) > 0)
            return each;
    Dwarf_Die die, split;
    uint8_t type;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &die, &split) == 0;) {
        if (dwarf_haspc(&die, address) > 0) {
            unit *made = memory_new(1, sizeof *made);
            *made = (unit){binary->units, die};
            dwarf_getfuncs(type == DW_UT_skeleton && split.addr ? &split : &die, add_function, made, 0);
            return binary->units = made;
        }
    }
    return NULL;
}

static char *source_path(unit *within, const char *name)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&within->die, DW_AT_comp_dir, &attribute));
    if (!name)
        return NULL;
    name += strncmp(name, "./", 2) == 0 ? 2 : 0;
    return *name != '/' && folder && *folder == '/' ? memory_format("%s/%s", folder, name) : memory_format("%s", name);
}

static debug_frame *add_frame(debug_place *place)
{
    place->frames = memory_resize(place->frames, place->count + 1, sizeof *place->frames);
    return memset(&place->frames[place->count++], 0, sizeof *place->frames);
}

/* Adds the frame that has called an inlined function. */
static void add_caller(debug_place *place, unit *within, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0, line = 0;
    Dwarf_Files *files;
    Dwarf_Die own_unit;
    debug_frame *caller = add_frame(place);
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0 &&
        dwarf_getsrcfiles(dwarf_diecu(inlined, &own_unit, NULL, NULL), &files, NULL) == 0) {
        caller->file = source_path(within, dwarf_filesrc(files, file, NULL, NULL));
        caller->line = (int)line;
    }
}

/* Names the last frame after the innermost function in a scope, and adds frames for those that it is inlined in. */
static void add_scope(debug_place *place, unit *within, Dwarf_Die *scope, Dwarf_Addr address)
{
    Dwarf_Die child;
    for (int done = dwarf_child(scope, &child); !done; done = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) != DW_TAG_subprogram && dwarf_haspc(&child, address) > 0) {
            add_scope(place, within, &child, address);
            break;
        }
    }
    int tag = dwarf_tag(scope);
    if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) && dwarf_diename(scope))
        place->frames[place->count - 1].function = memory_format("%s", dwarf_diename(scope));
    if (tag == DW_TAG_inlined_subroutine)
        add_caller(place, within, scope);
}

static void read_place(opened_binary *binary, uint64_t address, debug_place *place)
{
    debug_frame *innermost = add_frame(place);
    place->is_outdated = !binary->module;
    Dwarf_Addr bias = 0;
    Dwarf *dwarf = binary->module ? dwfl_module_getdwarf(binary->module, &bias) : NULL;
    unit *within = dwarf ? find_unit(binary, dwarf, address - bias) : NULL;
    Dwarf_Line *line = within ? dwarf_getsrc_die(&within->die, address - bias) : NULL;
    if (line && dwarf_lineno(line, &innermost->line) == 0)
        innermost->file = source_path(within, dwarf_linesrc(line, NULL, NULL));
    for (size_t i = 0; within && i < within->count; i++) {
        if (dwarf_haspc(&within->functions[i], address - bias) > 0) {
            add_scope(place, within, &within->functions[i], address - bias);
            break;
        }
    }
    debug_frame *real = &place->frames[place->count - 1];
    GElf_Sym found;
    GElf_Off offset;
    const char *symbol = binary->module && !real->function
                             ? dwfl_module_addrinfo(binary->module, address, &offset, &found, NULL, NULL, NULL)
                             : NULL;
    if (symbol && offset < found.st_size) {
        real->symbol = memory_copy(symbol, strcspn(symbol, ".")); /* less suffixes such as .cold */
        real->function = demangle_kernel_name(real->symbol);
    }
}

static int compare_places(const void *one, const void *other)
{
    uint64_t a = ((const known_place *)one)->address, b = ((const known_place *)other)->address;
    return (a > b) - (a < b);
}

debug_info *debug_info_new(void)
{
    return memory_new(1, sizeof(debug_info));
}

const debug_place *debug_info_find(debug_info *self, const tree_binary *binary, uint64_t address)
{
    opened_binary *opened = open_binary(self, binary);
    known_place **found = tfind(&(known_place){address}, &opened->places, compare_places);
    if (found)
        return &(*found)->place;
    known_place *made = memory_new(1, sizeof *made);
    made->address = address;
    read_place(opened, address, &made->place);
    tsearch(made, &opened->places, compare_places);
    return &made->place;
}

static void free_place(void *known)
{
    debug_place *place = &((known_place *)known)->place;
    for (debug_frame *each = place->frames; each < place->frames + place->count; each++) {
        free(each->function);
        free(each->symbol);
        free(each->file);
    }
    free(place->frames);
    free(known);
}

void debug_info_free(debug_info *self)
{
    for (opened_binary *binary = self ? self->binaries : NULL, *next; binary; binary = next) {
        for (unit *each = binary->units, *later; each; each = later) {
            later = each->next;
            free(each->functions);
            free(each);
        }
        next = binary->next;
        tdestroy(binary->places, free_place);
        dwfl_end(binary->session);
        free(binary->path);
        free(binary);
    }
    free(self);
}
