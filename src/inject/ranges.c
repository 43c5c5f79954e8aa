#include "inject/ranges.h"

#include "inject/calls.h"
#include "inject/nvtx_tool.h"

static nvtx_tool_catch_up *catch_up;

static void *begin(const char *name, int64_t began, bool is_resumed)
{
    tree_node *region = recorder_on ? calls_enter_region(name, began) : NULL;
    if (region && is_resumed)
        region->calls--;
    return region;
}

static void end(void *region)
{
    if (region && region == recorder_current())
        recorder_leave(region, STATUS_OK);
}

void ranges_start(void)
{
    static const nvtx_tool_listener listener = {begin, end};
    catch_up = nvtx_tool_attach(&listener);
}

void ranges_catch_up(void)
{
    if (catch_up)
        catch_up();
}
