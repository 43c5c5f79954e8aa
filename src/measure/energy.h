/* The energy of a measurement's candidates. Each in turn runs back to back, and the energy between two steps of the
   device's counter is divided by the calls between those. */
#pragma once

#include "measure/sampler.h"

/* Follows sampler_run, whose calls must have been back to back. Sets each candidate's `energy`, from steps that are
   about `seconds` apart, and then idles to find `idle_power`. */
status energy_measure(sampler *self, timer *on, double seconds, double *idle_power);
