/* An NVML whose GPU is idle, held at its applications clocks, at its power cap and too hot. Its utilization is the
   environment's UTILIZATION. With CLOCK_READINGS, it gives a clock only that many times. With WATTS, it has an energy
   counter that steps every 100 ms and takes 4 ms to read. */
#include <stdlib.h>
#include <unistd.h>

#include "stand_in_energy.h"

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, void **device)
{
    *device = device;
    return 0;
}

int nvmlDeviceGetClockInfo(void *device, int which, unsigned *megahertz)
{
    *megahertz = 100U * (unsigned)which;
    static unsigned long readings;
    const char *limit = getenv("CLOCK_READINGS");
    return limit && ++readings > strtoul(limit, NULL, 10);
}

int nvmlDeviceGetPowerUsage(void *device, unsigned *milliwatts)
{
    *milliwatts = 0;
    return 3; /* not supported */
}

int nvmlDeviceGetTotalEnergyConsumption(void *device, unsigned long long *millijoules)
{
    usleep(4000);
    *millijoules = (unsigned long long)(1e3 * stand_in_joules(0.1));
    return getenv("WATTS") ? 0 : 3;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, unsigned long long *bits)
{
    *bits = 0x47;
    return 0;
}

int nvmlDeviceGetUtilizationRates(void *device, unsigned percents[2])
{
    const char *given = getenv("UTILIZATION");
    percents[0] = percents[1] = given ? (unsigned)strtoul(given, NULL, 10) : 0;
    return 0;
}

const char *nvmlErrorString(int code)
{
    return "made up";
}
