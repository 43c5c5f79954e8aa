/* Takes the place of the files that need the CUDA Toolkit, in a build without it. No CUDA device can be found there, so
   only what needs no device can be asked for, and each refuses or has nothing to do. */
#include <stdlib.h>

#include "base/toolkit.h"
#include "compile/compile.h"
#include "counters/range.h"
#include "cupti/activity.h"
#include "profile/nvtx.h"

#define REFUSE FAIL_AS(STATUS_UNAVAILABLE, TOOLKIT_ABSENT)

static status identify(char **identity)
{
    return REFUSE;
}
static status run(const compile_request *request, const char *source, compile_result *result)
{
    return REFUSE;
}
const compile_tool compile_with_nvrtc = {identify, run};

status metrics_plan(metrics *self, const char *chip, const uint8_t *availability, const memory_strings *names)
{
    return REFUSE;
}
status metrics_list(const char *chip, const catalog *into)
{
    return REFUSE;
}
void metrics_free(metrics *self)
{
}

status range_chip(const device *of, const char **chip)
{
    return REFUSE;
}
status range_open(context *owner, const memory_strings *names, range **made)
{
    return REFUSE;
}
size_t range_passes(const range *self)
{
    abort();
}
status range_start_pass(range *self, bool first)
{
    abort();
}
status range_stop_pass(range *self, bool *finished, double *values)
{
    abort();
}
void range_abort(range *self)
{
    abort();
}
void range_close(range *self)
{
    abort();
}

status activity_start(context *on)
{
    return REFUSE;
}
void activity_stop(context *on)
{
    abort();
}
status activity_totals(context *on, backend_kernel_totals *totals)
{
    abort();
}

void activity_follow(void)
{
    abort();
}

void activity_deliver(bool force)
{
}

void activity_unfollow(void)
{
}

void nvtx_push(const char *name)
{
}

void nvtx_pop(void)
{
}
