#pragma once

#include "core/context.h"

/* Keeps an idle context's device busy until its clock has risen, and gives the resolution of the device's timer. The
   caller must hold the device's `measuring` lock. */
status clocks_await(context *on, double *tick);
