#include "compile/tools/nvcc_run.h"

status nvcc_run(memory_strings *command, const build_dir *dir, const char *file)
{
    status outcome = build_dir_run(dir, command);
    if (outcome == STATUS_UNAVAILABLE)
        return FAIL_AS(outcome, "cannot run nvcc: %s", status_message());
    return outcome == STATUS_FAILED ? FAIL("%s does not compile with nvcc", file) : outcome;
}
