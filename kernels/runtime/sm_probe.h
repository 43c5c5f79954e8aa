/* What the host and the kernel that finds a green context's multiprocessors share. */
#pragma once

enum { SM_PROBE_MAX_IDS = 4096 };

typedef struct {
    unsigned char seen[SM_PROBE_MAX_IDS]; /* 1 at the %smid of each multiprocessor that ran a block */
} sm_probe_marks;
