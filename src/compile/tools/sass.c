#include "compile/tools/sass.h"

#include <string.h>

#include "base/demangle.h"
#include "base/files.h"
#include "base/toolkit.h"
#include "compile/cache.h"
#include "compile/tools/build_dir.h"

static status run(const char *cubin, size_t size, const char *const *options, const build_dir *dir)
{
    char *program;
    MEMORY_AUTO_STRINGS memory_strings command = {0};
    TRY(toolkit_find_program("nvdisasm", &program));
    memory_strings_add(&command, program);
    memory_strings_add_copies(&command, options);
    memory_strings_add(&command, memory_format("%s/kernel.cubin", dir->folder.path));
    TRY(files_write(command.items[command.count - 1], cubin, size));
    return build_dir_run(dir, &command);
}

static status disassemble(const char *cubin, size_t size, const char *const *options, char **text)
{
    build_dir dir;
    TRY(build_dir_open(&dir));
    status outcome = run(cubin, size, options, &dir);
    *text = build_dir_close(&dir);
    if (outcome != STATUS_OK)
        status_explain("cannot disassemble: %s%s%s", status_message(), **text ? "\n" : "", *text);
    return outcome;
}

static bool is_symbol_of(const char *at, const char *kernel)
{
    MEMORY_AUTO char *symbol = memory_copy(at, strcspn(at, " \n")), *plain = demangle_kernel_name(symbol);
    return strcmp(symbol, kernel) == 0 || strcmp(plain, kernel) == 0;
}

/* Copies one kernel's section of the listing. A section begins with a line of dashes that has its symbol. */
static status cut(const char *listing, const char *kernel, char **text)
{
    static const char rule[] = "//--------------------- ", code[] = "//--------------------- .text.";
    for (const char *at = strstr(listing, code); at; at = strstr(at + 1, code)) {
        if (is_symbol_of(at + strlen(code), kernel)) {
            const char *end = strstr(at + 1, rule);
            *text = memory_copy(at, end ? (size_t)(end - at) : strlen(at));
            return STATUS_OK;
        }
    }
    return FAIL("the cubin has no kernel '%s'", kernel);
}

status sass_of(const char *cubin, size_t size, const char *kernel, char **text)
{
    MEMORY_AUTO char *listing = NULL;
    TRY(disassemble(cubin, size, (const char *[]){"--print-code", "--print-line-info", NULL}, &listing));
    if (kernel)
        return cut(listing, kernel, text);
    *text = memory_format("%s", listing);
    return STATUS_OK;
}

/* The result is cached, since nvdisasm takes 0.2 s for even the smallest kernel. */
status sass_of_functions(const char *cubin, size_t size, const char *indexes, char **text)
{
    MEMORY_AUTO char *program = NULL, *listing = NULL;
    TRY(toolkit_find_program("nvdisasm", &program));
    MEMORY_AUTO char *identity = files_identify((const char *[]){program, NULL}, (const char *[]){NULL});
    hash key = hash_words(hash_string(hash_string(HASH_START, identity), indexes), cubin, size);
    if (cache_load_bytes(key, text, &(size_t){0}))
        return STATUS_OK;
    const char *options[] = {"--print-code", "--print-line-info-inline", "--no-dataflow", "-fun", indexes, NULL};
    TRY(disassemble(cubin, size, options, &listing));
    cache_store_bytes(key, listing, strlen(listing));
    *text = memory_format("%s", listing);
    return STATUS_OK;
}
