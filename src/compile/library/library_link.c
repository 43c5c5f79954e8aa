#include "compile/library/library_link.h"

#include <libgen.h>
#include <string.h>

#include "base/files.h"
#include "compile/headers.h"
#include "compile/library/library.h"
#include "compile/tools/response_file.h"
#include "runtime/host_function_abi.h"

#define LIBRARY_OPTION "--library="
#define LINKER_MAP "gpulua_unit.map"

bool library_link_takes(const char *option)
{
    return strncmp(option, LIBRARY_OPTION, strlen(LIBRARY_OPTION)) == 0 || strncmp(option, "-L", 2) == 0;
}

const char *library_linked_file(const char *option)
{
    bool is_library = strncmp(option, LIBRARY_OPTION, strlen(LIBRARY_OPTION)) == 0;
    return is_library && strchr(option, '/') ? option + strlen(LIBRARY_OPTION) : NULL;
}

/* Links a library by its path, and lets the loader find it there too. */
static void add_library_file(memory_strings *words, const char *path)
{
    MEMORY_AUTO char *copy = memory_format("%s", path);
    memory_strings_add_copies(words, (const char *[]){path, "-rpath", dirname(copy), NULL});
}

memory_strings library_link_words(const compile_request *request, const char *folder)
{
    memory_strings words = {0};
    memory_strings_add_copies(&words, (const char *[]){"-Bsymbolic", "--gc-sections", "-zdefs", "--wrap=exit", NULL});
    if (!strchr(folder, '%')) /* which the linker would replace */
        memory_strings_add(&words, memory_format("-Map=%s/" LINKER_MAP, folder));
    for (const char *const *option = request->options; *option; option++) {
        if (!library_link_takes(*option))
            continue;
        if ((*option)[1] == 'L')
            memory_strings_add_copies(&words, (const char *[]){*option, "-rpath", *option + strlen("-L"), NULL});
        else if (library_linked_file(*option))
            add_library_file(&words, library_linked_file(*option));
        else
            memory_strings_add(&words, memory_format("-l%s", *option + strlen(LIBRARY_OPTION)));
    }
    return words;
}

/* Links the shared runtime, which all host functions then share, so that each loads in a moment. gcc, not the linker,
   reads this file, and takes only its first word to be the linker's. */
char *library_link_for_nvcc(const compile_request *request, const char *folder, const char *runtime)
{
    MEMORY_AUTO_STRINGS memory_strings words = library_link_words(request, folder);
#define X(name, ...) memory_strings_add(&words, memory_format("--wrap=" #name));
    HOST_FUNCTION_WATCHED(X)
#undef X
    memory_strings_add_copies(&words, (const char *[]){"--wrap=cudaDeviceReset", "--wrap=cudaSetDevice", NULL});
    add_library_file(&words, runtime);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (size_t i = 0; i < words.count; i++) {
        fputs(i ? "-Xlinker " : "", out);
        response_file_put(out, words.items[i], "");
    }
    fclose(out);
    return text;
}

/* Adds the archives and objects that the linker has read, each of which its map names in a line "LOAD PATH". */
void library_link_list_inputs(const build_dir *dir, memory_strings *paths)
{
    static const char lead[] = "\nLOAD ";
    MEMORY_AUTO char *map = NULL;
    if (build_dir_read(dir, LINKER_MAP, &map, &(size_t){0}) != STATUS_OK) /* a missing file keeps it out of the cache */
        headers_add(paths, memory_format("%s/" LINKER_MAP, dir->folder.path));
    for (const char *at = map; at && (at = strstr(at, lead));) {
        at += strlen(lead);
        MEMORY_AUTO char *path = memory_copy(at, strcspn(at, "\n"));
        const char *extension = strrchr(path, '.');
        if (extension && (strcmp(extension, ".a") == 0 || strcmp(extension, ".o") == 0) &&
            !strstr(path, files_name(dir->folder.path)))
            headers_add(paths, memory_format("%s", path));
    }
}
