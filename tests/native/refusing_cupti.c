/* A CUPTI for refusals that a test cannot provoke. Its calls return the code in the environment's REFUSAL: all of them,
   or those whose names are in REFUSED. The others succeed, and count and trace nothing. */
#include <stdlib.h>
#include <string.h>

#include "cupti/cupti.h"

static int answer(const char *name, void *parameters)
{
    const char *code = getenv("REFUSAL"), *refused = getenv("REFUSED");
    if (!refused || strstr(refused, name))
        return code ? (int)strtol(code, NULL, 10) : 999;
    if (strcmp(name, "cuptiDeviceGetChipName") == 0)
        ((CUpti_Device_GetChipName_Params *)parameters)->pChipName = "GH100";
    if (strcmp(name, "cuptiRangeProfilerStop") == 0)
        ((CUpti_RangeProfiler_Stop_Params *)parameters)->isAllPassSubmitted = 1;
    return 0;
}

#define X(name) \
    int refusing_##name(void *parameters) __asm__(#name); \
    int refusing_##name(void *parameters) \
    { \
        return answer(#name, parameters); \
    }
CUPTI_FUNCTIONS(X)
