/* Follows a device's energy counter on a thread of its own, and notes when it steps: NVML's of a GPU, or the RAPL
   counters of the host's packages and memory. NVML's moves only every 100 ms or so, and a read takes milliseconds, so
   a reading is exact only at a step. */
#pragma once

#include "core/device.h"

typedef struct {
    double time, joules;
} energy_meter_step;

typedef struct energy_meter energy_meter;

/* Fails, with the reason, if the device has no counter that can be read. */
status energy_meter_check(device *of);
/* After a success, energy_meter_close must follow. */
status energy_meter_open(device *of, energy_meter **made);
/* Gives the number of steps so far. Fails if the counter cannot be read any more, or has stood still for long. */
status energy_meter_count(energy_meter *self, size_t *count);
energy_meter_step energy_meter_at(energy_meter *self, size_t index);
void energy_meter_close(energy_meter *self);
