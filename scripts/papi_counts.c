/* Succeeds if this PAPI can count anything on this machine. */
#include <papi.h>

int main(void)
{
    int set = PAPI_NULL;
    return PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) != PAPI_OK ||
           PAPI_add_named_event(set, "perf::TASK-CLOCK") != PAPI_OK || PAPI_start(set) != PAPI_OK;
}
