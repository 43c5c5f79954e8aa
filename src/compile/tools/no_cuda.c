/* Takes the place of nvrtc.c in a build without the CUDA Toolkit. */
#include "base/toolkit.h"
#include "compile/compile.h"

static status identify(char **identity)
{
    return FAIL_AS(STATUS_UNAVAILABLE, TOOLKIT_ABSENT);
}
static status run(const compile_request *request, const char *source, compile_result *result)
{
    return FAIL_AS(STATUS_UNAVAILABLE, TOOLKIT_ABSENT);
}
const compile_tool compile_with_nvrtc = {identify, run};

char *compile_nvrtc_version(void)
{
    return NULL;
}
