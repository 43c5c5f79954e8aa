#include "compile/whole/recovery.h"

#include <string.h>

#include "compile/diagnostics.h"
#include "compile/tools/nvlink.h"
#include "compile/whole/host_code.h"
#include "compile/whole/host_headers.h"
#include "compile/whole/unroll.h"

/* nvcc stops at 100 errors, and what is left out may cause more, so a source can take many rounds. */
enum { MAX_ROUNDS = 32 };

/* Compiles `*text` again for as long as its errors let some host code be left out. */
static status compile_in_rounds(nvcc_job *self, char **text, const char *first_log)
{
    bool changed = unroll_define_macros(text);
    status outcome = FAIL("%s does not compile with nvcc", self->request->file);
    free(self->log);
    self->log = memory_format("%s", first_log);
    for (int round = 0; outcome == STATUS_FAILED && round < MAX_ROUNDS; round++, changed = false) {
        if (!host_code_leave_out(text, self->log, &self->notes) && !changed)
            break;
        TRY(build_dir_write(&self->dir, "gpulua_unit.cup", memory_format("%s", *text)));
        outcome = nvcc_job_compile(self, "cup");
    }
    return outcome;
}

static bool calls_left_out_code(const nvcc_job *self, status outcome)
{
    MEMORY_AUTO char *ptx = NULL;
    if (outcome == STATUS_FAILED)
        return strstr(self->log, "function '" HOST_CODE_MARK "'");
    return build_dir_read(&self->dir, "gpulua_unit.ptx", &ptx, &(size_t){0}) != STATUS_OK ||
           strstr(ptx, HOST_CODE_MARK);
}

/* Tries to build the device code of a source in which nvcc has found errors. If device code turns out to need what was
   left out, those errors stand. */
static status recover(nvcc_job *self)
{
    MEMORY_AUTO char *first_log = memory_format("%s", self->log), *text = NULL;
    status outcome = nvcc_job_preprocess(self, &text);
    if (outcome == STATUS_OK)
        outcome = compile_in_rounds(self, &text, first_log);
    if ((outcome != STATUS_OK && outcome != STATUS_FAILED) || (text && !calls_left_out_code(self, outcome)))
        return outcome;
    memory_strings_free(&self->notes);
    free(self->log);
    self->log = memory_format("%s", first_log);
    return FAIL("%s does not compile with nvcc", self->request->file);
}

status recovery_compile(nvcc_job *self)
{
    const char *source_folder = self->request->options[0] + strlen("-I");
    status outcome;
    do
        outcome = nvcc_job_compile(self, "cu");
    while (outcome == STATUS_FAILED && host_headers_stand_in(&self->dir, source_folder, self->log, &self->notes));
    bool has_errors = outcome == STATUS_FAILED && diagnostics_next(self->log, &(diagnostic){0});
    return has_errors && !nvlink_is_needed(self->log) ? recover(self) : outcome;
}
