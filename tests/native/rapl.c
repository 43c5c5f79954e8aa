/* Preloaded, it gives PAPI the RAPL events of two packages, of which only the first has a memory counter. Each of the
   three counts a third of the energy. */
#include <papi.h>
#include <string.h>

#include "stand_in_energy.h"

static int events;

int PAPI_event_name_to_code(const char *name, int *code)
{
    static const char known[] =
        "rapl:::PACKAGE_ENERGY:PACKAGE0 rapl:::PACKAGE_ENERGY:PACKAGE1 rapl:::DRAM_ENERGY:PACKAGE0";
    *code = 0;
    return strstr(known, name) ? PAPI_OK : PAPI_ENOEVNT;
}

int PAPI_get_event_component(int code)
{
    return 0;
}

int PAPI_create_eventset(int *set)
{
    events = 0;
    return PAPI_OK;
}

int PAPI_add_named_event(int set, const char *name)
{
    events++;
    return PAPI_OK;
}

int PAPI_start(int set)
{
    return PAPI_OK;
}

int PAPI_read(int set, long long *values)
{
    for (int i = 0; i < events; i++)
        values[i] = (long long)(1e9 / 3 * stand_in_joules(0.001));
    return PAPI_OK;
}
