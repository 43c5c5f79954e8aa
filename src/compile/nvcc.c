/* Compiles the device half of an ordinary .cu file with the toolkit's nvcc. Its host code is read, and not built. */
#include "compile/nvcc.h"

#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/toolkit.h"
#include "compile/build_dir.h"
#include "compile/compile.h"
#include "compile/headers.h"
#include "compile/kernel_names.h"
#include "compile/probes.h"
#include "compile/response_file.h"

/* Also covers the programs that nvcc runs, which may be updated without it: gcc's preprocessor, cicc and ptxas. */
static status identify(char **identity)
{
    static const char *const variables[] = {
        "NVCC_CCBIN",      "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",     "INCLUDES",
        "SYSTEM_INCLUDES", "PTXAS_FLAGS",        BUILD_DIR_GCC_VARIABLES, NULL};
    MEMORY_AUTO char *nvcc = NULL;
    TRY(toolkit_find_program("nvcc", &nvcc));
    int length = (int)(files_name(nvcc) - nvcc);
    MEMORY_AUTO char *gcc = files_find_program("gcc"), *cicc = memory_format("%.*s../nvvm/bin/cicc", length, nvcc);
    MEMORY_AUTO char *ptxas = memory_format("%.*sptxas", length, nvcc);
    *identity = build_dir_identify((const char *[]){nvcc, cicc, ptxas, gcc, NULL}, variables);
    return STATUS_OK;
}

bool nvcc_is_for_preprocessor(const char *option)
{
    return option[0] == '-' && option[1] && strchr("IDU", option[1]);
}

/* Returns a response file for the host's preprocessor. As with nvcc alone, <NAME> is not sought beside the source,
 * where a program may have that name. */
static char *preprocessor_options(const compile_request *request, const char *source, const char *folder)
{
    char *text;
    MEMORY_AUTO char *runtime = memory_format("-include%s/kernels/runtime/", files_root());
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs("-includecuda_runtime.h -MD -MT unit -MF\n", out);
    response_file_put(out, folder, "/" HEADERS_RULE);
    for (const char *const *name = probes_headers(request, source); *name; name++)
        response_file_put(out, runtime, *name);
    response_file_put(out, "-iquote", request->options[0] + strlen("-I"));
    for (const char *const *option = request->options + 1; *option; option++)
        if (nvcc_is_for_preprocessor(*option) && !probes_source_has(*option))
            response_file_put(out, *option, "");
    fclose(out);
    return text;
}

static bool stops_at_ptx(const compile_request *request)
{
    return strncmp(request->arch, "compute_", 8) == 0 || request->kernels == compile_all_kernels;
}

static status execute(const compile_request *request, const build_dir *dir)
{
    char *program;
    MEMORY_AUTO_STRINGS memory_strings command = {0};
    TRY(toolkit_find_program("nvcc", &program));
    memory_strings_add(&command, program);
    memory_strings_add_copies(&command,
                              (const char *[]){stops_at_ptx(request) ? "-ptx" : "-cubin", "-arch", request->arch,
                                               "--keep", "--keep-dir", dir->folder.path, NULL});
    memory_strings_add(&command, response_file_option("compiler", dir->folder.path, "gpulua_options"));
    if (request->kernels == compile_all_kernels) /* unoptimised PTX is enough */
        memory_strings_add(&command, memory_format("-Ofc=max"));
    for (const char *const *option = request->options; *option; option++)
        if (!nvcc_is_for_preprocessor(*option))
            memory_strings_add(&command, memory_format("%s", *option));
    memory_strings_add(&command, memory_format("--output-file=%s/gpulua_unit.%s", dir->folder.path,
                                               stops_at_ptx(request) ? "ptx" : "cubin"));
    memory_strings_add(&command, memory_format("%s/gpulua_unit.cu", dir->folder.path));
    status outcome = build_dir_run(dir, &command);
    if (outcome == STATUS_UNAVAILABLE)
        return FAIL_AS(outcome, "cannot run nvcc: %s", status_message());
    return outcome == STATUS_FAILED ? FAIL("%s does not compile with nvcc", request->file) : outcome;
}

/* Reads the symbols from the PTX, where an entry is: gpulua_entry_0[2] = {generic(SIGNATURE), KERNEL}; */
static status read_entries(const compile_request *request, compile_result *result)
{
    size_t kernels = result->kernels.count;
    for (size_t i = 0; i < kernels + (request->variable != NULL); i++) {
        MEMORY_AUTO char *label = memory_format(i < kernels ? " gpulua_entry_%zu[" : " gpulua_entry_%zu =", i);
        char *probe = NULL, *symbol = NULL;
        const char *entry = strstr(result->ptx, label);
        int found = entry ? sscanf(entry, "%*[^(](%m[^)]), %m[^}]", &probe, &symbol) : 0;
        if (probe)
            memory_strings_add(&result->signatures, probe);
        if (symbol)
            memory_strings_add(&result->symbols, symbol);
        if (found != 1 + (i < kernels))
            return FAIL("the options given for %s hide its kernels' signatures", request->file);
    }
    return STATUS_OK;
}

static status build(const compile_request *request, const char *source, const build_dir *dir, compile_result *result)
{
    size_t size;
    TRY(build_dir_write(dir, "gpulua_unit.cu", memory_format("%s", source)));
    TRY(build_dir_write(dir, "gpulua_options", preprocessor_options(request, source, dir->folder.path)));
    TRY(execute(request, dir));
    TRY(build_dir_read(dir, "gpulua_unit.ptx", &result->ptx, &size));
    kernel_names_add_ptx(&result->defined, result->ptx);
    TRY(build_dir_read(dir, stops_at_ptx(request) ? "gpulua_unit.ptx" : "gpulua_unit.cubin", &result->image,
                       &result->size));
    TRY(read_entries(request, result));
    return headers_read_rule(dir, &result->headers);
}

static status run(const compile_request *request, const char *source, compile_result *result)
{
    build_dir dir;
    TRY(build_dir_open(&dir));
    status outcome = build(request, source, &dir, result);
    result->log = build_dir_close(&dir);
    return outcome;
}

const compile_tool compile_with_nvcc = {identify, run};
