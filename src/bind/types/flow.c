/* Flows and their tokens. */
#include "core/graph/flow.h"

#include "bind/types/body.h"
#include "bind/types/types.h"
#include "core/memory/buffer.h"

/* Graphviz reads no string above 16 KiB, and escaping can make a name several times longer. */
enum { MAX_NAME_LENGTH = 1000, MAX_LISTED = 1000000, FLOW_WEIGHT = 1 << 20 };

static const char *const backends[] = {"graph", "streams", NULL};

int bind_context_tasks(lua_State *L)
{
    context *owner = handle_check(L, 1, &context_class, NULL);
    int option = check_options(L, 2, (const char *[]){"backend", NULL});
    bool on_streams = check_choice_or(L, option, "backend", backends, 0);
    return handle_finish(L, flow_new(owner, on_streams, handle_start(L)), FLOW_WEIGHT);
}

static flow *self_of(lua_State *L)
{
    return handle_check(L, 1, &flow_class, NULL);
}

static const char *check_name(lua_State *L, int index)
{
    const char *name = check_string_or(L, index, "name", NULL);
    if (name && lua_rawlen(L, index) > MAX_NAME_LENGTH)
        check_fail(L, "name has %I bytes; the limit is %d", (lua_Integer)lua_rawlen(L, index), MAX_NAME_LENGTH);
    return name;
}

static int token(lua_State *L)
{
    check_no_options(L, 3, "token");
    flow *self = self_of(L);
    const char *name = check_name(L, 2);
    return handle_finish(L, flow_new_token(self, name, handle_start(L)), 0);
}

enum { READ, WRITE, RW, NAME, RUN };
static const char *const keys[] = {"read", "write", "rw", "name", "run", NULL};

/* Returns how many buffers and tokens an option has. A single handle counts as a list of one. */
static size_t count_data(lua_State *L, int index, const char *key)
{
    return lua_istable(L, index) ? check_list(L, index, key, MAX_LISTED) : !lua_isnil(L, index);
}

static object *check_datum(lua_State *L, const flow *self, int index, const char *key, lua_Integer entry)
{
    bool listed = lua_istable(L, index);
    if (listed)
        lua_rawgeti(L, index, entry);
    else
        lua_pushvalue(L, index);
    int given = lua_gettop(L);
    object *datum = handle_object(L, given);
    bool is_token = datum && datum->class == &flow_token_class;
    if (!datum || !(is_token || datum->class == &buffer_class) || object_closed(datum))
        check_expected(L, given, listed ? lua_pushfstring(L, "%s[%I]", key, entry) : key,
                       listed ? "an open buffer or token" : "a list of open buffers and tokens");
    if (is_token && ((flow_token *)datum)->of != self)
        check_fail(L, "%s has a token of another flow, which would order nothing here", key);
    lua_pop(L, 1);
    return datum;
}

static int task(lua_State *L)
{
    check_no_options(L, 3, "task");
    flow *self = self_of(L);
    lua_settop(L, 2);
    if (!lua_istable(L, 2))
        check_expected(L, 2, "the task", "a table such as { read = { a }, write = { b }, run = body }");
    int option = check_options(L, 2, keys);
    const char *name = check_name(L, option + NAME);
    if (!lua_isnil(L, option + RUN))
        body_check(L, option + RUN, "run");
    body_caller caller = body_begin(L, context_of(&self->graph.base));
    body_place place = {&caller, option + RUN, 0};
    scope_body body = body_find(&place, "run", "flow");
    size_t counts[RW + 1], total = 0;
    for (int key = READ; key <= RW; key++)
        total += counts[key] = count_data(L, option + key, keys[key]);
    flow_access *accesses = lua_newuserdatauv(L, total * sizeof *accesses, 0), *next = accesses;
    for (int key = READ; key <= RW; key++)
        for (size_t i = 1; i <= counts[key]; i++)
            *next++ = (flow_access){check_datum(L, self, option + key, keys[key], (lua_Integer)i), key != READ};
    body_finish(&caller, RECORDED(flow_add(self, name, accesses, total, body), OP_TASK));
    lua_settop(L, 1);
    return 1;
}

static int build(lua_State *L)
{
    check_no_options(L, 2, "build");
    check_status(L, graph_build(&self_of(L)->graph));
    lua_settop(L, 1);
    return 1;
}

static int dot(lua_State *L)
{
    graph_drawing drawing;
    return bind_push_dot(L, &drawing, flow_draw(self_of(L), &drawing));
}

static int call(lua_State *L)
{
    return bind_run_graph(L, &flow_class);
}

static int length(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)self_of(L)->count);
    return 1;
}

enum { OPERATIONS, BACKEND };
static const char *const fields[] = {"operations", "backend", "context", NULL};

static void field(lua_State *L, object *base, int which)
{
    if (which == BACKEND)
        lua_pushstring(L, backends[((graph *)base)->on_streams]);
    else
        lua_pushinteger(L, (lua_Integer)graph_operations((graph *)base));
}

static void describe(lua_State *L, object *base)
{
    const flow *self = (flow *)base;
    lua_Integer count = (lua_Integer)self->count;
    lua_pushfstring(L, "flow of %I task%s, by %s, on %s", count, count == 1 ? "" : "s",
                    backends[self->graph.on_streams], context_of(base)->device->id);
}

static const luaL_Reg methods[] = {{"task", task}, {"token", token}, {"build", build}, {"dot", dot}, {NULL, NULL}};
static const luaL_Reg metamethods[] = {{"__call", call}, {"__len", length}, {NULL, NULL}};

const handle_type bind_flow = {.class = &flow_class,
                               .methods = methods,
                               .fields = fields,
                               .field = field,
                               .describe = describe,
                               .metamethods = metamethods};

static const char *const token_fields[] = {"name", "context", NULL};

static void token_field(lua_State *L, object *base, int which)
{
    lua_pushstring(L, ((flow_token *)base)->name);
}

static void describe_token(lua_State *L, object *base)
{
    const char *name = ((flow_token *)base)->name;
    lua_pushfstring(L, name ? "token '%s'" : "token", name);
}

const handle_type bind_token = {
    .class = &flow_token_class, .fields = token_fields, .field = token_field, .describe = describe_token};
