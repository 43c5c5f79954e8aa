#include "core/kernel/callee.h"

#include "core/kernel/host_call.h"
#include "core/kernel/launch.h"

const signature *callee_params(const object *callee)
{
    return callee->class == &host_function_class ? &((const host_function *)callee)->params
                                                 : &((const kernel *)callee)->params;
}

bool callee_binding_of(const object *item, callee_binding *found)
{
    const launch_bound *launch = (const launch_bound *)item;
    const host_call_bound *bound = (const host_call_bound *)item;
    if (item->class == &launch_bound_class)
        *found = (callee_binding){&launch->kernel->params, launch->call.arguments, &launch->held};
    else if (item->class == &host_call_bound_class)
        *found = (callee_binding){&bound->call.function->params, bound->call.arguments, &bound->held};
    else
        return false;
    return true;
}
