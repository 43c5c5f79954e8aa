/* Limits that several layers share. */
#pragma once

enum { LIMITS_MAX_GPUS = 256 };
