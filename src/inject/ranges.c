#include "inject/ranges.h"

#include <dlfcn.h>
#include <stdlib.h>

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
    const char *path = getenv("NVTX_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_LAZY) : NULL;
    nvtx_tool_listen *listen = tool ? (nvtx_tool_listen *)dlsym(tool, NVTX_TOOL_LISTEN) : NULL;
    catch_up = listen ? listen(&listener) : NULL;
}

void ranges_catch_up(void)
{
    if (catch_up)
        catch_up();
}
