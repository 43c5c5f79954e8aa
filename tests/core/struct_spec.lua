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
    t.raises(function() kernel:launch(t.ONE, point { x = 1 }, out) end, "argument 1 (Body)", "48 bytes", "(8 bytes")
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
    t.raises(function() point({ x = 1 }, { y = 2 }) end, "made from one table")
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

describe("a struct with alignas, offsets or vectors", function()
  -- The size and alignment of each type, as the device's compiler has them.
  local function measured(prelude, names)
    local out, lines = t.alloc("i32", 2 * #names), {}
    for i, name in ipairs(names) do
      lines[i] = ("*out++ = sizeof(%s); *out++ = alignof(%s);"):format(name, name)
    end
    t.kernel(("%s __global__ void k(int *out) { %s }"):format(prelude, table.concat(lines))):launch(t.ONE, out)
    return out:get()
  end

  local marker = gpu.struct { { "id", "u8" }, { "place", "float4" }, { "v", "f64", 2, alignas = 32 }, alignas = 128 }
  local MARKER = "struct alignas(128) Marker { unsigned char id; float4 place; alignas(32) double v[2]; };"

  test("has the compiler's layout", function()
    assert.same(measured(MARKER, { "Marker" }), { marker.size, marker.alignment })
    assert.same({ 0, 16, 32 }, t.column(marker.fields, "offset"))
    assert.equal("struct alignas(128) { id: u8, place: float4, alignas(32) v: f64[2] }", tostring(marker))
    local placed = gpu.struct { { "a", "i32" }, { "b", "i32", offset = 12 }, { "c", "u8" }, size = 24 }
    assert.same({ { 0, 12, 16 }, 24, 4 }, { t.column(placed.fields, "offset"), placed.size, placed.alignment })
    assert.equal("struct { a: i32, b: i32 at 12, c: u8 } of 24 bytes", tostring(placed))
  end)

  test("has each of CUDA's vectors", function()
    local names, found = {}, {}
    for stem in ("char uchar short ushort int uint long ulong longlong ulonglong float double"):gmatch "%S+" do
      local is_wide = (stem:find "long" or stem == "double") and (not t.on_gpu or tonumber(t.toolkit) >= 13)
      for ending in (is_wide and "1 2 3 4 4_16a 4_32a" or "1 2 3 4"):gmatch "%S+" do
        names[#names + 1] = stem .. ending
        local vector = gpu.struct(stem .. ending)
        table.move({ vector.size, vector.alignment }, 1, 2, #found + 1, found)
      end
    end
    assert.same(measured("", names), found)
    assert.same({ "bf16", "bf16" }, t.column(gpu.struct("__nv_bfloat162").fields, "type"))
    assert.same({ 4, 4 }, { gpu.struct("half2").size, gpu.struct("half2").alignment })
    for _, name in ipairs { "float5", "half3", "float4_32a", "float", "f32" } do
      t.raises(function() gpu.struct(name) end, "a vector type", name)
    end
  end)

  test("is filled, set, randomised, compared, and read by a kernel", function()
    local markers, out = t.alloc(marker, 3):fill { id = 7, place = { 1, 2, 3, 4 }, v = { 5, 6 } }, t.alloc("f64", 1)
    markers:set({ { place = { y = 8 } } }, 1)
    assert.same({ id = 7, place = { x = 1, y = 2, z = 3, w = 4 }, v = { 5, 6 } }, markers:at(2))
    t.kernel(MARKER .. "__global__ void k(Marker *m, float4 by, double *out) {" ..
      "*out = m[2].place.w * 1000 + m[2].v[1] * 100 + m[1].place.y * 10 + by.z; }")
      :launch(t.ONE, markers, gpu.struct "float4" { 0, 0, 9 }, out)
    assert.equal(4689, out:at(0))
    local other = t.alloc(marker, 3):random(5)
    assert.same({ false, true }, { (markers:equals(other)), (markers:random(5):equals(other)) })
    assert.same({ x = 1, y = -2 }, t.alloc("int2", 2):fill({ 1, -2 }):at(1))
    assert.same({ x = 1, y = 2 }, gpu.struct "int2" { 1, 2 })
  end)

  test("is the same as another only with the same offsets and size", function()
    local function pair(second, size) return gpu.struct { { "a", "i32" }, second, size = size } end
    local aligned = pair { "b", "i32", alignas = 8 }
    assert.is_true(aligned == pair({ "b", "i32", offset = 8 }, 16))
    assert.is_false(aligned == pair({ "b", "i32" }, 16))
    assert.is_false(aligned == pair { "b", "i32", offset = 8 })
    local adjacent = t.alloc(pair({ "b", "i32" }, 16), 1)
    t.raises(function() t.alloc(aligned, 1):copy_from(adjacent) end, "alignas(8)", "16 bytes")
  end)

  test("reaches workers, and shows in the REPL", function()
    local value = marker { place = { 1, 2, 3, 4 } }
    local markers = t.alloc(marker, 2)
    local sizes = gpu.parallel_for(0, 1, function(j)
      markers:set({ value }, j)
      return marker.size + gpu.struct("ushort3").size
    end, { workers = 2 })
    assert.same({ 134, 134 }, sizes)
    local session = t.shell("echo 'gpu.alloc(\"float2\", 1):fill { 1, 2.5 }' | " .. t.command { "-i" })
    t.ends(session, 0, "float2[1]", "{ x = 1, y = 2.5 }")
    assert.equal(4, markers:at(1).place.w)
  end)

  test("refuses what C would", function()
    for fields, message in pairs {
      [{ { "a", "f32", alignas = 12 } }] = "the alignas of the field 'a' must be a power of two",
      [{ { "a", "f64", alignas = 4 } }] = "its type needs 8",
      [{ { "a", "f32" }, alignas = 512 }] = "from 1 to 256",
      [{ { "a", "float4" }, alignas = 8 }] = "its fields need 16",
      [{ { "a", "f32", align = 16 } }] = "expected one of alignas, offset",
      [{ { "a", "f32" }, aligns = 16 }] = "did you mean 'alignas'",
      [{ { "a", "f64" }, { "b", "f32", offset = 4 } }] = "the one before it ends at 8",
      [{ { "a", "u8" }, { "b", "f32", offset = 2 } }] = "not aligned to 4",
      [{ { "a", "f32", 2 }, size = 4 }] = "its fields end at 8",
      [{ { "a", "f32" }, size = 6 }] = "not a multiple of its alignment, 4",
    } do
      t.raises(function() gpu.struct(fields) end, message)
    end
    t.raises(function() gpu.struct({ { "a", "f32" } }, { alignas = 16 }) end, "takes one argument")
    t.raises(function() marker { place = { 1, 2, 3, 4, 5 } } end, ".place is a float4", "number 5")
    t.raises(function() marker { place = { 1, x = 2 } } end, ".place.x is given both")
  end)
end)
