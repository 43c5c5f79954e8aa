/* Makes a program's NVTX ranges the recorder's regions. */
#pragma once

void ranges_start(void);
/* Call this before a thread's call is entered, so that it lies in the right regions. */
void ranges_catch_up(void);
