#pragma once

#include "core/context.h"

/* Keeps an idle context's device busy until its clock has risen, and gives the step of the device's timer. The caller
   has the device's turn to measure. */
status clocks_await(context *on, double *tick);
