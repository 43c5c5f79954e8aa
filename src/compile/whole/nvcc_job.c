#include "compile/whole/nvcc_job.h"

#include <string.h>

#include "base/toolkit.h"
#include "compile/tools/nvcc_options.h"
#include "compile/tools/nvcc_run.h"
#include "compile/tools/response_file.h"

bool nvcc_job_stops_at_ptx(const compile_request *request)
{
    return strncmp(request->arch, "compute_", 8) == 0 || request->kernels == compile_all_kernels;
}

/* Runs nvcc with these options first, on files in the folder that have these extensions. */
static status execute(nvcc_job *self, const char *const *first, const char *input, const char *output)
{
    char *program;
    const char *folder = self->dir.folder.path;
    MEMORY_AUTO_STRINGS memory_strings command = {0};
    TRY(toolkit_find_program("nvcc", &program));
    memory_strings_add(&command, program);
    memory_strings_add_copies(&command, first);
    memory_strings_add(&command, response_file_option(folder, "gpulua_options"));
    memory_strings_add(&command, memory_format("--extended-lambda"));
    nvcc_options_add(&command, self->request->options);
    memory_strings_add(&command, memory_format("--output-file=%s/gpulua_unit.%s", folder, output));
    memory_strings_add(&command, memory_format("%s/gpulua_unit.%s", folder, input));
    status outcome = nvcc_run(&command, &self->dir, self->request->file);
    free(self->log);
    self->log = build_dir_take_log(&self->dir);
    return outcome;
}

/* For a listing, unoptimised PTX is enough. */
status nvcc_job_compile(nvcc_job *self, const char *input)
{
    const compile_request *request = self->request;
    const char *phase = nvcc_job_stops_at_ptx(request) ? "-ptx" : "-cubin";
    const char *quick = request->kernels == compile_all_kernels ? "-Ofc=max" : NULL;
    const char *first[] = {phase, "-arch", request->arch, "--keep", "--keep-dir", self->dir.folder.path, quick, NULL};
    return execute(self, first, input, phase + 1);
}

/* With -E, -arch=sm_90a would define only the macros of sm_90, hence -gencode. */
status nvcc_job_preprocess(nvcc_job *self, char **text)
{
    const char *arch = self->request->arch;
    MEMORY_AUTO char *target = memory_format("arch=compute_%s,code=%s", arch + strcspn(arch, "0123456789"), arch);
    TRY(execute(self, (const char *[]){"-E", "-gencode", target, "-Xcompiler", "-dD", NULL}, "cu", "cup"));
    return build_dir_read(&self->dir, "gpulua_unit.cup", text, &(size_t){0});
}
