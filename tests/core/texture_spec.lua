local t = require "support"
local test = t.tests(it, pending)

local FILE = t.root .. "/tests/fixtures/textures.cu"

local function on_gpu(name, body) test(name, body, t.on_gpu, "a GPU") end

local function kernel(name) return t.own(t.own(gpu.module { file = FILE }):kernel(name)) end

-- A buffer of that shape whose elements are their offsets.
local function counting(shape, options)
  local buffer = t.alloc("f32", shape, options)
  return buffer:set(gpu.range(0, #buffer - 1))
end

local function texture(...) return t.own(gpu.texture(...)) end

local function surface(...) return t.own(gpu.surface(...)) end

local function sample(name, ...)
  local out = t.alloc("f32", 2):fill(-1)
  kernel(name):launch(t.ONE, out, ...)
  return table.unpack(out:get(), 1, name == "layers" and 2 or 1)
end

describe("a texture", function()
  on_gpu("filters and addresses a plane alike, in its buffer's memory and in an array", function()
    local image = counting { 4, 8 }
    for _, array in ipairs { false, true } do
      for _, case in ipairs {
        { 19, 3.75, 2.5 },
        { 19.5, 4, 2.5, filter = "linear" },
        { 7, 500, 0.5 },
        { 0, 500, 1.5, address = "border" },
        { 20, 0.5, 0.5, normalized = true },
        { 7, -0.01, 0.01, address = "wrap" },
        { 6, 1.2, 0.01, address = "mirror" },
      } do
        local options = { array = array, filter = case.filter, address = case.address, normalized = case.normalized }
        local made = texture(image, options)
        assert.same({ case[1], array }, { sample("plane", made, case[2], case[3]), made.array })
      end
    end
  end)

  on_gpu("has 1 to 3 dimensions of any size, or layers", function()
    local line, odd, box = counting(5), counting { 3, 5 }, counting { 2, 3, 5 }
    assert.equal(3, sample("fetch", texture(line), 3))
    assert.equal(2.25, sample("line", texture(line, { filter = "linear" }), 2.75))
    assert.equal(99999, sample("line", texture(counting(100000), { address = "clamp" }), 1e6))
    assert.equal(13, sample("plane", texture(odd), 3.5, 2.5))
    assert.equal(20.5, sample("volume", texture(box, { filter = "linear" }), 3.5, 2.5, 1))
    local lines, planes = texture(odd, { layered = true }), texture(box, { layered = true })
    assert.same({ 8, 28 }, { sample("layers", lines, planes, 3.5, 2.5, 1) })
    assert.same({ false, true, false }, { texture(line).array, texture(odd).array, texture(counting { 3, 8 }).array })
    t.contains(planes, "2D layered texture of floats over buffer f32[2][3][5]")
    for _, memory in ipairs { "pinned", "managed" } do
      assert.equal(19, sample("plane", texture(counting({ 3, 8 }, { memory = memory })), 3.5, 2.5))
      assert.equal(13, sample("plane", texture(counting({ 3, 5 }, { memory = memory })), 3.5, 2.5))
    end
  end)

  on_gpu("has channels, and gives integers as they are or as fractions", function()
    local bytes, out = t.alloc("u8", { 2, 3, 4 }):set(gpu.range(0, 23)), t.alloc("u8", 4)
    for _, made in ipairs { texture(bytes, { channels = 4 }), texture(t.own(gpu.wrap(bytes, "uchar4", { 2, 3 }))) } do
      kernel("color"):launch(t.ONE, out:fill(0), made, 1.5, 1.5)
      assert.same({ 16, 17, 18, 19 }, out:get())
    end
    local gray = t.alloc("u8", { 1, 2 }):set { 0, 255 }
    assert.equal(1, sample("plane", texture(gray, { as_float = true }), 1.5, 0.5))
    assert.near(0.5, sample("plane", texture(gray, { filter = "linear" }), 1, 0.5), 0.01)
    assert.equal(1.5, sample("plane", texture(t.alloc("f16", { 2, 2 }):fill(1.5)), 1, 1))
  end)

  on_gpu("shows what its buffer holds now, and keeps it for a bound launch, a graph and a flow", function()
    local out, store = t.alloc("f32", 1), t.kernel "__global__ void k(float *to, float value) { *to = value; }"
    for _, shape in ipairs { { 3, 8 }, { 3, 5 } } do
      local image = gpu.alloc("f32", shape)
      local made, first = gpu.texture(image), t.own(image:slice(0, 1))
      local run = t.own(kernel("plane"):bind(t.ONE, out, made, 0.5, 0.5))
      local bodies = { run, t.own(gpu.capture(run)), t.own(gpu.tasks()):task { read = image, run = run } }
      made:close()
      image:close()
      for i, body in ipairs(bodies) do
        first:fill(i)
        body()
        assert.equal(i, out:at(0))
        store:launch(t.ONE, first, -i)
        body()
        assert.equal(-i, out:at(0))
      end
    end
  end)

  on_gpu("is refused where the kernel would read zeros from it", function()
    local line, image = counting(8), counting { 4, 8 }
    t.raises(function() sample("line", texture(line), 1) end, "argument 2", "tex1D, so made with a filter")
    t.raises(function() sample("fetch", texture(line, { filter = "point" }), 1) end, "tex1Dfetch, so made with no")
    t.raises(function() sample("volume", texture(image), 1, 1, 1) end, "tex3D", "got 2D texture")
    t.raises(function() sample("plane", surface(image), 1, 1) end, "a texture that gives floats", "got 2D surface")
    t.raises(function() sample("plane", texture(t.alloc("i32", { 2, 2 })), 1, 1) end, "gives floats", "of integers")
    t.raises(function() kernel("add_to_line"):launch(t.ONE, texture(line), 1) end, "a surface for", "surf1Dwrite")
    local closed = gpu.texture(image)
    closed:close()
    t.raises(function() sample("plane", closed, 1, 1) end, "an open texture")
  end)

  on_gpu("names the device's limit that it breaks", function()
    t.raises(function() gpu.texture(t.own(counting(8):slice(1))) end, "begins at a multiple of")
    t.raises(function() gpu.texture(counting { 3, 5 }, { array = false }) end, "rows of a multiple of")
    t.raises(function() gpu.texture(counting { 2, 2, 8 }, { array = false }) end, "only tex1Dfetch and tex2D")
    t.raises(function() gpu.texture(t.alloc("u8", { 1 << 17, 1, 1 })) end, "depth would be 131072", "texture3d_depth")
    t.raises(function() gpu.surface(t.alloc("u8", 100000)) end, "surface's width would be 100000")
    t.raises(function() gpu.texture(t.alloc("u8", 8, { memory = "pageable" })) end, "that the device can reach")
  end)

  test("names what is wrong with its buffer or its options", function()
    for problem, case in pairs {
      ["the buffer has f64"] = { "f64", 4 },
      ["the buffer has bf16"] = { "bf16", 4 },
      ["the buffer has f32*"] = { "f32*", 4 },
      ["and not 3"] = { "float3", 4 },
      ["float2 has its own"] = { "float2", { 4, 2 }, { channels = 2 } },
      ["must be that, and it is 3"] = { "u8", { 4, 3 }, { channels = 4 } },
      ["1 to 3 dimensions besides any channels, and it has 4"] = { "u8", { 1, 1, 1, 4 } },
      ["and it has 0"] = { "u8", 4, { channels = 4 } },
      ["2 or 3 dimensions"] = { "u8", 4, { layered = true } },
      ["is empty"] = { "u8", { 0, 4 } },
      ["8 or 16 bits, and the buffer has i32"] = { "i32", 4, { filter = "linear" } },
      ["as_float = false"] = { "u8", 4, { filter = "linear", as_float = false } },
      ["only normalized"] = { "f32", 4, { address = "wrap", normalized = false } },
      ["unknown filter 'cubic'"] = { "f32", 4, { filter = "cubic" } },
      ["unknown option 'adress'"] = { "f32", 4, { adress = "wrap" } },
    } do
      t.raises(function() gpu.texture(t.alloc(case[1], case[2]), case[3]) end, problem)
    end
    t.raises(function() gpu.surface(t.alloc("f32", 4), { filter = "point" }) end, "unknown option 'filter'")
    local host = t.own(gpu.device("host"):new_context())
    local buffer = host:alloc("f32", 4)
    t.raises(function() gpu.texture(buffer) end, "buffer.context:texture")
    t.raises(function() host:texture(buffer) end, "a texture needs a CUDA device")
    t.raises(function() host:surface(buffer) end, "a surface needs a CUDA device")
  end)
end)

describe("a surface", function()
  on_gpu("writes its buffer, which a texture beside it sees within one graph", function()
    local box, line, out = counting { 2, 3, 5 }, counting(6), t.alloc("f32", 1)
    local add = t.own(kernel("add_to_volume"):bind({ grid = 1, block = { 5, 3, 2 } }, surface(box), 100))
    local read = t.own(kernel("volume"):bind(t.ONE, out, texture(box), 4.5, 2.5, 1.5))
    local both = t.own(gpu.capture(function()
      add()
      read()
    end))
    both()
    both()
    assert.equal(229, out:at(0))
    assert.same(t.of("f32", gpu.range(200, 229)):get(), box:get())
    kernel("add_to_line"):launch({ grid = 1, block = 2 }, surface(line), 10)
    assert.equal(11, sample("fetch", texture(line), 1))
    local image = counting { 4, 8 }
    surface(image)
    assert.is_true(texture(image).array)
  end)

  on_gpu("has its input restored by a measurement", function()
    local image = t.alloc("u32", { 3, 5 }):fill(1)
    local run = t.own(kernel("slow_once"):bind(t.ONE, surface(image)))
    for _, body in ipairs { run, function() run() end } do
      image:fill(1)
      local result = gpu.measure(body, { samples = 5 })
      assert.same({ true, true }, { result.restored, result.min > 190e-6 })
    end
  end)
end)

-- These need only the kernel `exchange`, so without a GPU they run on the stand-in driver.
describe("the array behind a surface", function()
  local PRELUDE = ([[
    local exchange <close> = gpu.kernel { file = %q, name = "exchange" }
    local image <close>, ONE = gpu.alloc("u32", { 3, 5 }):fill(1), { grid = 1, block = 1 }
    local old <close> = gpu.alloc("u32", 1)
    local surface <close> = gpu.surface(image)
    local function first(value, of)
      exchange:launch(ONE, old, of or surface, value or 0)
      return old:at(0)
    end
    local function refuses(problem, ...)
      local ok, why = pcall(...)
      assert(not ok and why:find(problem, 1, true), why)
    end ]]):format(FILE)

  local function scene(name, code)
    test(name .. " #slow", function()
      if t.on_gpu then
        assert(load(PRELUDE .. code))()
      else
        t.ends(t.run(t.pretending { "-e", PRELUDE .. code, env = { LUA_CPATH = t.root .. "/build/tests/?.so;;" } }), 0)
      end
    end, t.toolkit, "the CUDA Toolkit")
  end

  scene("follows each way of writing its buffer", [[
    local other <close> = gpu.alloc("u32", { 3, 5 }):fill(4)
    local part <close> = image:slice(0, 1)
    local side <close> = gpu.stream()
    local refill <close> = gpu.capture(function() image:fill(7) end)
    assert(first() == 1 and image:fill(2) and first() == 2 and image:set { 3 } and first() == 3)
    assert(image:copy_from(other) and first() == 4 and part:fill(5, { stream = side }) and first() == 5)
    refill()
    assert(first() == 7)
    local bound <close> = exchange:bind(ONE, part, surface, 0)
    refuses("both through a surface and in another way", bound)
    local another <close> = gpu.surface(other)
    exchange:launch(ONE, part, another, 0)
    assert(first() == 4)]])

  scene("reaches each way of reading its buffer, after it is closed too", [[
    local other <close> = gpu.alloc("u32", { 3, 5 }):fill(1):set { 3 }
    assert(first(2) and image:at(0) == 2 and first(3) and image:equals(other))
    assert(first(4) and other:copy_from(image):at(0) == 4)
    assert(first(5) and image:set({ 9 }, 1) and first() == 5 and image:at(1) == 9)
    local turned <close> = gpu.wrap(image, "u32", { 5, 3 })
    local overlapping <close> = gpu.surface(turned)
    assert(first(6) and first(7, overlapping) == 6 and first(8) == 7)
    exchange:launch(ONE, old, surface, 10)
    surface:close()
    assert(image:at(0) == 10)]])

  scene("follows a library that knows the address", [[
    local address, library = image.address, require "library"
    local function clear(stream) gpu.call(library.call, "cuMemsetD8Async", address, 0, 4, stream.handle) end
    assert(first(2) == 1)
    clear(gpu.context().default_stream)
    assert(first(3) == 0)
    local graph <close> = gpu.capture(clear)
    graph()
    assert(first() == (os.getenv "REFUSED" and 3 or 0)) -- the stand-in never runs a library's captured work]])

  scene("is copied only when the other of the two was written", [[
    local function copies(body) -- all of them, and those inside a region
      local count, inside, region = 0, 0, nil
      for _, entry in ipairs(gpu.profile(body).entries) do
        region = entry.operation == "region" and entry.depth or region and region < entry.depth and region
        local calls = entry.operation == "array copy" and entry.calls or 0
        count, inside = count + calls, inside + (region and calls or 0)
      end
      return count, inside
    end
    assert(copies(function() return first(2), first(3), first(4) end) == 1)
    assert(copies(function() return image:at(0), image:at(1), first() end) == 1)
    local run <close> = exchange:bind(ONE, old, surface, 0)
    local options = { samples = 3, reset = function() image:fill(6) end, cache = "warm" }
    assert(select(2, copies(function() image:fill(2) gpu.region("body", run) end)) == 1)
    local count, timed = copies(function() gpu.measure(function() gpu.region("body", run) end, options) end)
    assert(count > 3 and timed == 0 and old:at(0) == 6, count .. " " .. timed)]])

  scene("is copied in order inside a body, and never inside a graph", [[
    local run <close> = exchange:bind(ONE, old, surface, 9)
    local function mixed()
      image:fill(5)
      run()
    end
    gpu.measure(mixed, { samples = 2, reset = false, cache = "warm" })
    assert(old:at(0) == 5 and image:at(0) == 9)
    local graph <close> = gpu.capture(mixed)
    refuses("cannot copy between the two", graph)
    local flow <close> = gpu.tasks():task { rw = image, run = run }
    image:fill(6)
    flow()
    assert(old:at(0) == 6 and image:at(0) == 9)]])
end)
