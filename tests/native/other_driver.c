/* Makes the stand-in of pretend_driver.c play other machines. DRIVER_CAPABILITY is the GPU's compute capability, such
   as 70, and with DRIVER_INTEGRATED it shares the CPU's memory. Waiting for the context fails once, with the code in
   DRIVER_FAILS, after the file "fail" has appeared. With CUDA_LAUNCH_BLOCKING=1 a gate's launch returns only at its
   time limit, since nothing can open it before. */
#include <cuda.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pretend.h"
#include "runtime/gate.h"

static int number(const char *variable, int otherwise)
{
    const char *given = getenv(variable);
    return given ? (int)strtol(given, NULL, 10) : otherwise;
}

static int attribute(int *value, CUdevice_attribute which, int gpu)
{
    int code = PRETEND(cuDeviceGetAttribute, value, which, gpu), capability = number("DRIVER_CAPABILITY", 90);
    *value = which == CU_DEVICE_ATTRIBUTE_INTEGRATED                 ? getenv("DRIVER_INTEGRATED") != NULL
             : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? capability / 10
             : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? capability % 10
                                                                     : *value;
    return code;
}

static int sync_context(void)
{
    return getenv("DRIVER_FAILS") && unlink("fail") == 0 ? number("DRIVER_FAILS", 0) : PRETEND(cuCtxSynchronize, );
}

static int launch_gate(void *function, int gx, int gy, int gz, int bx, int by, int bz, int shared, void *stream,
                       void **each)
{
    int code = PRETEND(cuLaunchKernel, function, gx, gy, gz, bx, by, bz, shared, stream, each);
    if (number("CUDA_LAUNCH_BLOCKING", 0) == 1) {
        usleep((useconds_t)(*(uint64_t *)each[1] / 1000));
        (*(gate_signals **)each[0])->expired = 1;
    }
    return code;
}

CUresult cuDriverGetVersion(int *version)
{
    return PRETEND(cuDriverGetVersion, version);
}

CUresult cuGetProcAddress(const char *wanted, void **function, int since, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *found)
{
    *function = strcmp(wanted, "cuDeviceGetAttribute") == 0 ? (void *)attribute
                : strcmp(wanted, "cuCtxSynchronize") == 0   ? (void *)sync_context
                : strcmp(wanted, "cuLaunchKernel") == 0     ? (void *)launch_gate
                                                            : pretend_find(wanted, since);
    return CUDA_SUCCESS;
}
