/* With no_counters.c, takes the place of this folder in a build without the CUDA Toolkit. Such a build finds no GPU, so
   what needs one is never called. */
#include <stdlib.h>

#include "cupti/activity.h"
#include "cupti/launch_watch.h"
#include "cupti/profiler.h"

void launch_watch_free(launch_watch *self)
{
}
void profiler_preload(void)
{
}

status launch_watch_start(launch_watch *self)
{
    abort();
}
void launch_watch_stop(launch_watch *self)
{
    abort();
}
status profiler_chip(int gpu, const char **chip)
{
    abort();
}
void activity_log_kernels(int gpu, kernel_log *into)
{
    abort();
}
status activity_start_totals(int gpu)
{
    abort();
}
void activity_stop_totals(int gpu)
{
    abort();
}
int activity_users(void)
{
    return 0;
}

status activity_read_totals(int gpu, kernel_totals *totals)
{
    abort();
}
void activity_start_profile(void)
{
    abort();
}
void activity_flush(bool force)
{
}
void activity_stop_profile(void)
{
}
