#include "backend/backend.h"

#include <dlfcn.h>
#include <unistd.h>

bool backend_driver_installed(void)
{
    return access("/proc/driver/nvidia/version", F_OK) == 0 || dlopen("libcuda.so.1", RTLD_LAZY);
}
