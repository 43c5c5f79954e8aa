local t = require "support"
local test = t.tests(it, pending)

local point = gpu.struct { { "x", "f32" }, { "y", "f32" } }
local body =
  gpu.struct { { "id", "u8" }, { "mass", "f64" }, { "path", point, 2 }, { "flags", "i16", 3 }, { "data", "i32*" } }
local BODY = [[
struct Point { float x, y; };
struct Body { unsigned char id; double mass; Point path[2]; short flags[3]; int *data; };
]]

describe("a struct", function()
  test("has the compiler's layout", function()
    local out = t.alloc("i64", 6)
    t.kernel(BODY .. [[__global__ void layout(long long *out) {
      Body b; char *start = (char *)&b;
      out[0] = sizeof b; out[1] = alignof(Body); out[2] = (char *)&b.mass - start; out[3] = (char *)b.path - start;
      out[4] = (char *)b.flags - start; out[5] = (char *)&b.data - start; }]]):launch(t.ONE, out)
    local fields = body.fields
    assert.same(
      out:get(),
      { body.size, body.alignment, fields[2].offset, fields[3].offset, fields[4].offset, fields[5].offset }
    )
  end)

  test("is set, filled and read back, with zeros for what is left out", function()
    local bodies =
      t.alloc(body, 3):fill { id = 1, path = { { y = 2 } } }:set({ body { mass = 2.5, flags = { -1, 0, 1 } } }, 1)
    local origin = { x = 0, y = 0 }
    assert.same({ id = 1, mass = 0, path = { { x = 0, y = 2 }, origin }, flags = { 0, 0, 0 }, data = 0 }, bodies:at(2))
    assert.same({ id = 0, mass = 2.5, path = { origin, origin }, flags = { -1, 0, 1 }, data = 0 }, bodies:at(1))
    assert.equal(body, bodies.type)
  end)

  test("fills when it is larger than a pattern", function()
    local values = {}
    for i = 1, 301 do
      values[i] = i
    end
    assert.same(values, t.alloc(gpu.struct { { "v", "u16", 301 } }, 5):fill { v = values }:at(4).v)
  end)

  test("is randomised and compared field by field, padding and pointers aside", function()
    local a = t.alloc(body, 100):fill {}:random(1)
    local b = t.alloc(body, 100):copy_from(a):set_bytes("\xFF", 1)
    local value = a:at(50)
    assert.is_true(value.path[1].x ~= value.path[2].x and value.mass > 0 and value.data == 0)
    assert.is_true(a:equals(b))
    value.path[2].y = value.path[2].y + 1e-3
    t.contains(select(2, a:equals(b:set({ value }, 50))), "offset 50")
    assert.is_true(a:equals(b, { atol = 2e-3 }))
  end)

  test("is passed by value, and keeps what it points to", function()
    local data, out = gpu.alloc("i32", 1):fill(100), t.alloc("f64", 1)
    local kernel = t.kernel(
      BODY .. "__global__ void sum(Body b, double *out) { *out = b.mass + b.path[1].y + b.flags[2] + *b.data; }"
    )
    local bound = t.own(
      kernel:bind(t.ONE, body { mass = 0.5, path = { {}, point { y = 2 } }, flags = { 0, 0, 10 }, data = data }, out)
    )
    data:close()
    t.alloc("i32", 1):fill(-1)
    bound()
    assert.equal(112.5, out:at(0))
    t.raises(function() kernel:launch(t.ONE, point { x = 1 }, out) end, "argument 1 (Body)", "48 bytes", "has 8")
    t.raises(function() kernel:launch(t.ONE, { mass = 1 }, out) end, "argument 1 (Body)", "gpu.struct")
  end)

  test("in a buffer keeps what it points to, and a cycle ends with the context", function()
    local ctx = t.device:new_context()
    local node = gpu.struct { { "next", "void*" }, { "value", "i32" } }
    local a, b, out = ctx:alloc(node, 1), ctx:alloc(node, 1), ctx:alloc("i32", 1)
    a:set { { next = b, value = 1 } }
    b:set { { next = a, value = 2 } }:close()
    assert.equal(3, t.count_handles("buffer"))
    ctx
      :kernel {
        source = "struct N { N *next; int value; }; __global__ void k(N *n, int *out) { *out = n->next->value; }",
      }
      :launch(t.ONE, a, out)
    assert.equal(2, out:at(0))
    ctx:close()
  end)

  test("in a copy keeps what the original pointed to", function()
    local staged, data, out =
      gpu.alloc(body, 1, { memory = "pinned" }), gpu.alloc("i32", 1 << 20):fill(7), t.alloc("i32", 1)
    local copy = t.alloc(body, 1):copy_from(staged:set { { data = data } })
    staged:close()
    data:close()
    assert.equal(3, t.count_handles("buffer"))
    t.kernel(BODY .. "__global__ void k(Body *b, int *out) { *out = b->data[1000]; }"):launch(t.ONE, copy, out)
    assert.equal(7, out:at(0))
  end)

  test("refuses wrong values, naming the place", function()
    t.raises(function() body { mas = 1 } end, "did you mean 'mass'")
    t.raises(function() point { 1, 2 } end, "must name its fields")
    t.raises(function() t.of(body, { {}, { path = { {}, { x = "a" } } } }) end, "values[2].path[2].x must be a number")
    t.raises(function() body { flags = { 1, 2, 3, 4 } } end, "at most 3")
    t.raises(function() body { data = t.alloc("f32", 1) } end, ".data must be a buffer of i32")
  end)

  test("refuses a wrong definition", function()
    t.raises(function() gpu.struct {} end, "at least one field")
    t.raises(function() gpu.struct { x = "f32" } end, "must be a list")
    t.raises(function() gpu.struct { { "x", "f32" }, { "x", "f32" } } end, "'x' appears twice")
    t.raises(function() gpu.struct { { "x", "f32" }, { "", "f32" } } end, "the name of field 2 must not be empty")
    t.raises(function() gpu.struct { { "x" } } end, "the type of the field 'x'")
    t.raises(function() gpu.struct { { "x", "f64", 1 << 18 } } end, "at most 1048576 bytes")
  end)
end)

describe("an over-aligned struct", function()
  test("reaches the kernel intact, as do the arguments after it", function()
    local out = t.alloc("i32", 3)
    t.kernel([[struct alignas(64) Wide { int v[16]; };
      __global__ void k(char c, Wide w, int *out, short s) { out[0] = c; out[1] = w.v[1]; out[2] = s; }]]):launch(
      t.ONE,
      1,
      gpu.struct { { "v", "i32", 16 } } { v = { 0, 2 } },
      out,
      3
    )
    assert.same({ 1, 2, 3 }, out:get())
  end)
end)
