/* Graphs, and what flows have in common with them. */
#include "bind/types/body.h"
#include "bind/types/types.h"

enum { OPERATION_WEIGHT = 4 << 10 };

int bind_context_capture(lua_State *L)
{
    context *owner = handle_check(L, 1, &context_class, NULL);
    body_check(L, 2, "the body");
    if (!lua_isnoneornil(L, 3))
        check_fail(L, "capture takes only a body; give the stream when you run the graph");
    body_caller caller = body_begin(L, owner);
    body_place place = {&caller, 2, 0};
    scope_body body = body_find(&place, "the body", "capture");
    graph **made = handle_start(L);
    body_finish(&caller, RECORDED(graph_capture(owner, body, 1, made), OP_CAPTURE));
    return handle_finish(L, STATUS_OK, graph_operations(*made) * OPERATION_WEIGHT);
}

int bind_run_graph(lua_State *L, const object_class *class)
{
    graph *self = handle_check(L, 1, class, NULL);
    check_status(L, graph_run(self, handle_check_or_nil(L, 2, &stream_class, "the argument")));
    return 0;
}

/* Returns a drawing's labels, and its edges as a flat list of pairs. It runs protected, so the drawing is always
   freed. */
static int list_drawing(lua_State *L)
{
    const graph_drawing *drawing = lua_touserdata(L, 1);
    stack_push_strings(L, drawing->labels, drawing->count);
    lua_createtable(L, 2 * (int)drawing->order.count, 0);
    for (size_t i = 0; i < 2 * drawing->order.count; i++) {
        lua_pushinteger(L, drawing->order.edges[i / 2][i % 2] + 1);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 2;
}

int bind_push_dot(lua_State *L, graph_drawing *drawing, status drawn)
{
    lua_settop(L, 2);
    lua_remove(L, 1);
    lua_pushcfunction(L, list_drawing);
    lua_pushlightuserdata(L, drawing);
    int listed = drawn == STATUS_OK ? lua_pcall(L, 1, 2, 0) : LUA_OK;
    graph_drawing_free(drawing);
    check_status(L, drawn);
    return listed == LUA_OK ? stack_forward(L, "gpulua.api.files", "dot") : lua_error(L);
}

static int call(lua_State *L)
{
    return bind_run_graph(L, &graph_class);
}

static int dot(lua_State *L)
{
    graph_drawing drawing;
    return bind_push_dot(L, &drawing, graph_draw(handle_check(L, 1, &graph_class, NULL), &drawing));
}

static const char *const fields[] = {"operations", "context", NULL};

static void field(lua_State *L, object *base, int which)
{
    lua_pushinteger(L, (lua_Integer)graph_operations((graph *)base));
}

static void describe(lua_State *L, object *base)
{
    lua_Integer count = (lua_Integer)graph_operations((graph *)base);
    const char *size =
        object_closed(base) ? "" : lua_pushfstring(L, " of %I operation%s", count, count == 1 ? "" : "s");
    lua_pushfstring(L, "graph%s on %s", size, context_of(base)->device->id);
}

static const luaL_Reg methods[] = {{"dot", dot}, {NULL, NULL}};
static const luaL_Reg metamethods[] = {{"__call", call}, {NULL, NULL}};

const handle_type bind_graph = {.class = &graph_class,
                                .methods = methods,
                                .fields = fields,
                                .field = field,
                                .describe = describe,
                                .metamethods = metamethods};
