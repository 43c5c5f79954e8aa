/* A GPU's clocks, power, energy, throttling and utilization, from NVML. The library comes with the driver, and its
   header is missing from some toolkits, so the little that is needed is declared here. */
#include "backend/cuda/cuda.h"
#include "base/memory.h"
#include "base/once.h"
#include "base/toolkit.h"

enum { NVML_CLOCK_SM = 1, NVML_CLOCK_MEM = 2 };

/* Each returns 0 for success. */
static struct {
    int (*initialise)(void);
    int (*find)(const char *bus_id, void **device);
    int (*clock)(void *device, int which, unsigned *megahertz);
    int (*power)(void *device, unsigned *milliwatts);
    int (*energy)(void *device, unsigned long long *millijoules);
    int (*reasons)(void *device, unsigned long long *bits);
    int (*utilization)(void *device, unsigned percents[2]); /* of its engines, and of its memory */
    const char *(*explain)(int code);
} nvml;

static status check(int code)
{
    return code == 0 ? STATUS_OK : FAIL_AS(STATUS_UNAVAILABLE, "NVML cannot read this GPU: %s", nvml.explain(code));
}

static status load(void)
{
    const toolkit_symbol symbols[] = {
        {"nvmlInit_v2", &nvml.initialise},
        {"nvmlDeviceGetHandleByPciBusId_v2", &nvml.find},
        {"nvmlDeviceGetClockInfo", &nvml.clock},
        {"nvmlDeviceGetPowerUsage", &nvml.power},
        {"nvmlDeviceGetTotalEnergyConsumption", &nvml.energy},
        {"nvmlDeviceGetCurrentClocksThrottleReasons", &nvml.reasons},
        {"nvmlDeviceGetUtilizationRates", &nvml.utilization},
        {"nvmlErrorString", &nvml.explain},
    };
    if (toolkit_open("libnvidia-ml.so.1", NULL, symbols, COUNT_OF(symbols)) != STATUS_OK)
        return FAIL_AS(STATUS_UNAVAILABLE, "cannot load NVML (libnvidia-ml.so.1), which comes with the NVIDIA driver");
    return check(nvml.initialise());
}

static int64_t hertz(void *device, int which)
{
    unsigned megahertz;
    return nvml.clock(device, which, &megahertz) == 0 ? INT64_C(1000000) * megahertz : -1;
}

/* NVML numbers GPUs in its own order and ignores CUDA_VISIBLE_DEVICES, so the bus address is what names one. */
static status find(int ordinal, void **device)
{
    static once loaded = ONCE_INIT;
    char bus_id[32];
    TRY(once_run(&loaded, load));
    TRY(DRIVER(cuDeviceGetPCIBusId, bus_id, sizeof bus_id, ordinal));
    return check(nvml.find(bus_id, device));
}

status cuda_device_utilization(void *context, int ordinal, unsigned *percent)
{
    void *device;
    unsigned percents[2];
    TRY(find(ordinal, &device));
    TRY(check(nvml.utilization(device, percents)));
    *percent = percents[0];
    return STATUS_OK;
}

status cuda_device_energy(void *context, int ordinal, double *joules)
{
    void *device;
    unsigned long long millijoules;
    TRY(find(ordinal, &device));
    TRY(check(nvml.energy(device, &millijoules)));
    *joules = 1e-3 * (double)millijoules;
    return STATUS_OK;
}

status cuda_device_sense(void *context, int ordinal, backend_readings *readings)
{
    void *device;
    TRY(find(ordinal, &device));
    unsigned milliwatts;
    unsigned long long reasons;
    *readings = (backend_readings){
        .sm_clock = hertz(device, NVML_CLOCK_SM),
        .memory_clock = hertz(device, NVML_CLOCK_MEM),
        .milliwatts = nvml.power(device, &milliwatts) == 0 ? (int64_t)milliwatts : -1,
        .throttle = nvml.reasons(device, &reasons) == 0 ? (int64_t)(reasons & INT64_MAX) : -1,
    };
    return STATUS_OK;
}
