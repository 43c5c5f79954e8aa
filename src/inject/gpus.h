/* Fills in the facts about a profiled process's GPUs. */
#pragma once

#include "profile/recorder.h"

/* Asks the driver for their names, the first time that it is called after cuInit has ended. */
void gpus_identify(void);
/* Adds finished work to its GPU's busy time. */
void gpus_add_work(const recorder_work *work);
