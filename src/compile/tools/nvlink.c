#include "compile/tools/nvlink.h"

#include <string.h>

#include "base/demangle.h"
#include "base/files.h"
#include "base/toolkit.h"
#include "compile/elf_symbols.h"
#include "compile/tools/build_dir.h"

bool nvlink_is_needed(const char *log)
{
    static const char *const signs[] = {"requires separate compilation mode",
                                        "device-side kernel launch could not be processed",
                                        "Unresolved extern function 'cuda", "Unresolved extern function '__cuda"};
    for (size_t i = 0; log && i < COUNT_OF(signs); i++)
        if (strstr(log, signs[i]))
            return true;
    return false;
}

static status link_in(const build_dir *dir, const compile_request *request, compile_result *result)
{
    MEMORY_AUTO char *program = NULL, *runtime = toolkit_find_library("libcudadevrt.a");
    MEMORY_AUTO char *input = memory_format("%s/gpulua_unit.cubin", dir->folder.path);
    MEMORY_AUTO char *output = memory_format("%s/gpulua_linked.cubin", dir->folder.path);
    MEMORY_AUTO_STRINGS memory_strings command = {0};
    TRY(toolkit_find_program("nvlink", &program));
    TRY(files_write(input, result->image, result->size));
    memory_strings_add_copies(&command,
                              (const char *[]){program, "-arch", request->arch, "-o", output, input, runtime, NULL});
    status outcome = build_dir_run(dir, &command);
    if (outcome != STATUS_OK)
        return FAIL_AS(outcome, "cannot link %s%s: %s", request->file,
                       runtime ? "" : " without the CUDA Toolkit's libcudadevrt.a", status_message());
    free(result->image);
    result->image = NULL;
    return files_read(output, &result->image, &result->size);
}

status nvlink_link(const compile_request *request, compile_result *result)
{
    elf_symbols file;
    if (!elf_symbols_open(result->image, result->size, &file) || file.header.e_machine != EM_CUDA ||
        file.header.e_type != ET_REL)
        return STATUS_OK;
    build_dir dir;
    TRY(build_dir_open(&dir));
    status outcome = link_in(&dir, request, result);
    MEMORY_AUTO char *linked = build_dir_close(&dir), *compiled = result->log;
    result->log = memory_format("%s%s", linked, compiled);
    return outcome;
}

bool nvlink_launches_children(const compile_result *built)
{
    static const char call[] = "__cudaCDP2LaunchDevice";
    return built->ptx && *built->ptx ? strstr(built->ptx, call) != NULL
                                     : built->image && memmem(built->image, built->size, call, strlen(call));
}

char *nvlink_variable_symbol(const compile_result *built, const char *symbol)
{
    elf_symbols file;
    elf_symbol each;
    elf_symbols_open(built->image, built->image ? built->size : 0, &file);
    for (size_t i = 0; elf_symbols_at(&file, i, &each); i++)
        if (strcmp(demangle_without_prefix(each.name), symbol) == 0)
            return memory_format("%s", each.name);
    return memory_format("%s", symbol);
}
