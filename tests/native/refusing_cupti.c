/* A CUPTI whose every call returns the code in the environment's REFUSAL, for refusals that a test cannot provoke. */
#include <stdlib.h>

static int refuse(void)
{
    const char *code = getenv("REFUSAL");
    return code ? (int)strtol(code, NULL, 10) : 999;
}

#include "counters/cupti.h"

#define X(name) int refusing_##name(void) __asm__(#name) __attribute__((alias("refuse")));
CUPTI_FUNCTIONS(X)
