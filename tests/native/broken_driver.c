/* A libcuda.so.1 that loads and then fails, as one does after a driver upgrade without a reboot. */
#include <stddef.h>

enum { NOT_INITIALIZED = 3, SYSTEM_DRIVER_MISMATCH = 803 };

int cuInit(unsigned flags)
{
    return SYSTEM_DRIVER_MISMATCH;
}

int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long long flags, void *found)
{
    *function = NULL;
    return NOT_INITIALIZED;
}
