#include "bind/types/types.h"

/* A CUDA context takes hundreds of megabytes of the device. */
enum { CONTEXT_WEIGHT = 256 << 20 };

/* Returns the device, and refuses an options table after the method's `count` arguments. */
static device *self_of(lua_State *L, const char *method, int count)
{
    device *self = handle_check(L, 1, &device_class, NULL);
    check_no_options(L, 2 + count, method);
    return self;
}

static int primary_context(lua_State *L)
{
    device *self = self_of(L, "context", 0);
    return handle_finish(L, context_primary(self, handle_start(L)), 0);
}

static int new_context(lua_State *L)
{
    device *self = handle_check(L, 1, &device_class, NULL);
    bool is_gpu = self->dispatcher.backend->is_gpu;
    int option = check_options(L, 2, (const char *[]){"sm_count", NULL});
    lua_Integer sm_count = check_integer_or(L, option, "sm_count", 1, is_gpu ? self->facts.sm_count : INT32_MAX, 0);
    return handle_finish(L, context_new(self, sm_count, handle_start(L)), is_gpu ? CONTEXT_WEIGHT : 0);
}

static int attribute(lua_State *L)
{
    static const char prefix[] = "CU_DEVICE_ATTRIBUTE_";
    device *self = self_of(L, "attribute", 1);
    const char *name = check_string(L, 2, "the attribute's name");
    int64_t value = 0;
    check_status(L, DISPATCH(&self->dispatcher, device_attribute, self->ordinal,
                             name + (strncasecmp(name, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0), &value));
    lua_pushinteger(L, value);
    return 1;
}

static int counters(lua_State *L)
{
    return bind_list_counters(L, 2, self_of(L, "counters", 1), NULL);
}

void bind_set_readings(lua_State *L, const backend_readings *readings)
{
    /* Indexed by NVML's bit number. Bit 0 only says that the GPU is idle. */
    static const char *const reasons[] = {
        NULL,           "applications_clocks", "power_cap",        "hardware_slowdown",
        "sync_boost",   "software_thermal",    "hardware_thermal", "power_brake",
        "display_clock"};
    stack_push_known(L, readings->sm_clock);
    lua_setfield(L, -2, "sm_clock");
    stack_push_known(L, readings->memory_clock);
    lua_setfield(L, -2, "memory_clock");
    stack_set_number(L, "power", readings->milliwatts < 0 ? NAN : (double)readings->milliwatts / 1000);
    if (readings->throttle < 0)
        return;
    lua_newtable(L);
    lua_newtable(L); /* a metatable marks it as a list even when it is empty */
    lua_setmetatable(L, -2);
    for (size_t bit = 1; bit < COUNT_OF(reasons); bit++) {
        if (readings->throttle >> bit & 1) {
            lua_pushstring(L, reasons[bit]);
            stack_append(L);
        }
    }
    lua_setfield(L, -2, "throttle");
}

static int sensors(lua_State *L)
{
    device *self = self_of(L, "sensors", 0);
    backend_readings readings = {0};
    status outcome = DISPATCH(&self->dispatcher, device_sense, self->ordinal, &readings);
    if (outcome == STATUS_UNAVAILABLE) {
        lua_pushnil(L);
        lua_pushstring(L, status_message());
        return 2;
    }
    check_status(L, outcome);
    lua_newtable(L);
    bind_set_readings(L, &readings);
    return 1;
}

enum {
    ID,
    KIND,
    NAME,
    MEMORY,
    SM_COUNT,
    L2_SIZE,
    PEAK_BANDWIDTH,
    UUID,
    COMPUTE_CAPABILITY,
    ARCH,
    DRIVER,
    CLOCK,
    MEMORY_CLOCK,
    BUS_WIDTH,
    ECC,
    NUMA_NODE
};
static const char *const fields[] = {
    "id",   "kind",   "name",  "memory",       "sm_count",  "l2_size", "peak_bandwidth", "uuid", "compute_capability",
    "arch", "driver", "clock", "memory_clock", "bus_width", "ecc",     "numa_node",      NULL};

static void field(lua_State *L, object *base, int which)
{
    const device *self = (device *)base;
    const backend_device_facts *facts = &self->facts;
    const char *texts[NUMA_NODE + 1] = {
        [ID] = self->id,         [KIND] = self->dispatcher.backend->kind,          [NAME] = facts->name,
        [UUID] = facts->uuid,    [COMPUTE_CAPABILITY] = facts->compute_capability, [ARCH] = facts->arch,
        [DRIVER] = facts->driver};
    int64_t peak = device_peak_bandwidth(self);
    const int64_t numbers[] = {
        [MEMORY] = facts->memory,       [SM_COUNT] = facts->sm_count, [L2_SIZE] = facts->l2_size,
        [PEAK_BANDWIDTH] = peak,        [CLOCK] = facts->clock,       [MEMORY_CLOCK] = facts->memory_clock,
        [BUS_WIDTH] = facts->bus_width, [ECC] = facts->ecc,           [NUMA_NODE] = facts->numa_node};
    if (texts[which])
        lua_pushstring(L, *texts[which] ? texts[which] : NULL);
    else if (which == ECC && facts->ecc >= 0)
        lua_pushboolean(L, facts->ecc != 0);
    else
        stack_push_known(L, numbers[which]);
}

static void describe(lua_State *L, object *base)
{
    lua_pushfstring(L, "device %s (%s)", ((device *)base)->id, ((device *)base)->facts.name);
}

static const luaL_Reg methods[] = {
    {"context", primary_context}, {"new_context", new_context}, {"attribute", attribute},
    {"counters", counters},       {"sensors", sensors},         {NULL, NULL},
};

const handle_type bind_device = {
    .class = &device_class, .methods = methods, .fields = fields, .field = field, .describe = describe};
