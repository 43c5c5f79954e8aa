/* Compiles the device half of an ordinary .cu file with the toolkit's nvcc. Its host code is read, and not built. */
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/toolkit.h"
#include "compile/compile.h"
#include "compile/headers.h"
#include "compile/kernel_names.h"
#include "compile/tools/build_dir.h"
#include "compile/tools/nvcc_options.h"
#include "compile/tools/nvlink.h"
#include "compile/whole/recovery.h"

enum { MAX_NOTES = 12 };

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
    *identity = files_identify((const char *[]){nvcc, cicc, ptxas, gcc, NULL}, variables);
    return STATUS_OK;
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

static status build(nvcc_job *self, const char *source, compile_result *result)
{
    const compile_request *request = self->request;
    const build_dir *dir = &self->dir;
    TRY(build_dir_write(dir, "gpulua_unit.cu", memory_format("%s", source)));
    TRY(build_dir_write(dir, "gpulua_options", nvcc_options_for_preprocessor(request, source, dir->folder.path)));
    TRY(recovery_compile(self));
    TRY(build_dir_read(dir, "gpulua_unit.ptx", &result->ptx, &(size_t){0}));
    kernel_names_add_ptx(&result->defined, result->ptx);
    TRY(build_dir_read(dir, nvcc_job_stops_at_ptx(request) ? "gpulua_unit.ptx" : "gpulua_unit.cubin", &result->image,
                       &result->size));
    TRY(read_entries(request, result));
    return headers_read_rule(dir, &result->headers);
}

static char *log_with_notes(const nvcc_job *self)
{
    char *text;
    FILE *out = open_memstream(&text, &(size_t){0});
    fputs(self->log ? self->log : "", out);
    for (size_t i = 0; i < self->notes.count && i < MAX_NOTES; i++)
        fputs(self->notes.items[i], out);
    if (self->notes.count > MAX_NOTES)
        fprintf(out, "host code was left out at %zu more lines\n", self->notes.count - MAX_NOTES);
    fclose(out);
    return text;
}

static status run(const compile_request *request, const char *source, compile_result *result)
{
    nvcc_job self = {.request = request};
    TRY(build_dir_open(&self.dir));
    status outcome = build(&self, source, result);
    result->log = log_with_notes(&self);
    free(build_dir_close(&self.dir));
    free(self.log);
    memory_strings_free(&self.notes);
    return outcome == STATUS_OK ? nvlink_link(request, result) : outcome;
}

const compile_tool compile_with_nvcc = {identify, run};
