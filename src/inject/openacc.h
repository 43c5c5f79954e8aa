/* Makes OpenACC's constructs the recorder's regions, through the runtime's profiling interface. The calls to the driver
   inside them get the source lines and the variables' names that the runtime gives. */
#pragma once

/* Does nothing in a program with no OpenACC runtime. */
void openacc_start(void);
