local t = require "support"
local test = t.tests(it, pending)

local FILE, HOPPER = t.root .. "/tests/fixtures/hopper.cu", t.device.compute_capability == "9.0"

local function on_hopper(name, body) test(name, body, HOPPER, "a Hopper GPU") end

local function kernel(name) return t.own(gpu.kernel { file = FILE, name = name }) end

local function counting(count) return gpu.range(0, count - 1) end

-- Runs a bound launch directly, in a graph and on a flow's streams, each time after `before`.
local function run_each_form(run, before, after)
  for _, body in ipairs { run, t.own(gpu.capture(run)), t.own(gpu.tasks { backend = "streams" }):task { run = run } } do
    before()
    body()
    after()
  end
end

describe("a cluster", function()
  on_hopper("shares its blocks' shared memory, at the portable sizes and beyond", function()
    local from, out, rotate = t.of("i32", counting(32)), t.alloc("i32", 32), kernel "rotate"
    for _, size in ipairs { 1, 4, 8, 16 } do
      local expected = {}
      for i = 0, 31 do
        expected[i + 1] = i // size * size + (i + 1) % size
      end
      local run = t.own(rotate:bind({ grid = 32, block = 1, cluster = size }, out, from))
      run_each_form(run, function() out:fill(-1) end, function() assert.same(expected, out:get()) end)
    end
  end)

  on_hopper("comes from __cluster_dims__, and rounds up a grid made from threads", function()
    local from, out, swap = t.of("i32", counting(4)), t.alloc("i32", 4), kernel "swap"
    local run = t.own(swap:bind({ threads = 3, block = 1 }, out, from))
    run_each_form(run, function() out:fill(-1) end, function() assert.same({ 1, 0, 3, 2 }, out:get()) end)
    t.raises(function() swap:launch({ grid = 3, block = 1 }, out, from) end, "grid x is 3", "cluster's 2")
    t.raises(function() swap:launch({ grid = 4, block = 1, cluster = 4 }, out, from) end, "{ 2, 1, 1 }")
    t.raises(function() kernel("rotate"):launch({ grid = 64, block = 1, cluster = 64 }, out, from) end, "64 blocks")
  end)

  test("must divide the grid", function()
    local empty = t.kernel "__global__ void k() {}"
    t.raises(function() empty:launch { grid = { 4, 3 }, block = 1, cluster = { 2, 2 } } end, "grid y is 3", "'s 2")
    t.raises(function() empty:launch { grid = 4, block = 1, cluster = 0 } end, "cluster must be")
    t.raises(function() empty:launch { threads = 4, cluster = math.maxinteger } end, "above the limit")
    t.raises(function() empty:launch { grid = 4, block = 1, cooperative = 1 } end, "cooperative must be true or false")
  end)
end)

describe("a cooperative launch", function()
  on_hopper("synchronises its whole grid, and refuses one that does not fit", function()
    local total = kernel "total"
    local blocks = select(2, total:occupancy(256)) * t.device.sm_count
    local out, sum = t.alloc("i32", 256 * blocks), t.alloc("i32", 1)
    local expected = t.alloc("i32", #out):fill(#out)
    local run = t.own(total:bind({ grid = blocks, block = 256, cooperative = true }, out, sum))
    run_each_form(run, function() sum:fill(0) end, function() out:check(expected) end)
    assert.is_true(gpu.measure(run, { samples = 3 }).median > 1e-6)
    local too_many = { grid = blocks + 1, block = 256, cooperative = true }
    t.raises(function() total:launch(too_many, out, sum) end, "has " .. blocks + 1, blocks .. " of total fit")
  end)
end)

describe("a tensor map", function()
  local function matrix() return t.alloc("f32", { 16, 64 }):set(counting(1024)) end

  on_hopper("loads a box, swizzled or not, with zeros past the edge", function()
    local out, load, source = t.alloc("f32", 256), kernel "load", matrix()
    for _, swizzle in ipairs { 0, "128B" } do
      local map, expected = t.own(source:tensor_map { box = { 8, 32 }, swizzle = swizzle, l2_promotion = 128 }), {}
      for i = 0, 255 do
        local row, column = 10 + i // 32, 40 + (i % 32 ~ (swizzle == 0 and 0 or i // 32 * 4))
        expected[i + 1] = row < 16 and column < 64 and row * 64 + column or 0
      end
      t.contains(map, "boxes of 8x32 in buffer f32[16][64]")
      local run = t.own(load:bind(t.ONE, out, map, 10, 40, 256))
      run_each_form(run, function() out:fill(-1) end, function() assert.same(expected, out:get()) end)
    end
    load:launch(t.ONE, out, t.own(source:tensor_map { box = { 2, 4 }, fill = "nan" }), 15, 0, 8)
    assert.same({ 960, true }, { out:at(0), out:at(4) ~= out:at(4) })
  end)

  on_hopper("keeps its buffer, and is checked as an argument", function()
    local out, load, source = t.alloc("f32", 4), kernel "load", matrix()
    local map = source:tensor_map { box = { 1, 4 } }
    source:close()
    t.alloc("f32", 1024):fill(-1)
    load:launch(t.ONE, out, map, 1, 4, 4)
    map:close()
    assert.same({ 68, 69, 70, 71 }, out:get())
    t.raises(function() load:launch(t.ONE, out, map, 0, 0, 4) end, "argument 2", "an open tensor map")
    t.raises(function() load:launch(t.ONE, out, out, 0, 0, 4) end, "made by buffer:tensor_map")
  end)

  test("names the limit that it breaks", function()
    local source = matrix()
    for problem, options in pairs {
      ["list of 2 extents"] = { box = 8 },
      ["from 1 to 256"] = { box = { 257, 4 } },
      ["multiple of 16 bytes, and spans 12"] = { box = { 1, 3 } },
      ["may span that many bytes, and spans 128"] = { box = { 8, 32 }, swizzle = 64 },
      ["0, 32, 64 or 128"] = { box = { 1, 4 }, swizzle = 16 },
      ["0, 64, 128 or 256"] = { box = { 1, 4 }, l2_promotion = "32B" },
      ["has 262144 bytes"] = { box = { 256, 256 } },
      ["unknown option 'swizle'"] = { swizle = 0 },
    } do
      t.raises(function() source:tensor_map(options) end, problem)
    end
    t.raises(function() t.alloc("f32", { 4, 6 }):tensor_map { box = { 1, 4 } } end, "rows", "have 24")
    t.raises(function() t.own(source:slice(1, 8)):tensor_map { box = 4 } end, "begins at a multiple of 16")
    t.raises(function() t.alloc("f32*", 4):tensor_map { box = 2 } end, "numbers, not of f32*")
    t.raises(function() t.alloc("f32", 0):tensor_map { box = 4 } end, "one is 0")
    t.raises(function() t.alloc("u8", { 1, 1, 1, 1, 1, 16 }):tensor_map {} end, "at most 5 dimensions")
    t.raises(function() t.alloc("i32", 4):tensor_map { box = 4, fill = "nan" } end, "f16, bf16, f32 or f64")
  end)
end)

describe("fp8", function()
  on_hopper("goes through a wgmma, which the default architecture allows", function()
    local a, b, c, expected = {}, {}, t.alloc("f32", { 64, 8 }), {}
    for i = 1, 64 * 32 do
      a[i], b[i] = i * i % 13 - 6, i <= 8 * 32 and i * 7 % 11 / 2 - 2 or nil
    end
    for i = 0, 64 * 8 - 1 do
      for k = 1, 32 do
        expected[i + 1] = (expected[i + 1] or 0) + a[i // 8 * 32 + k] * b[i % 8 * 32 + k]
      end
    end
    kernel("multiply"):launch({ grid = 1, block = 128 }, c, t.of("f8e4m3", a), t.of("f8e4m3", b))
    assert.equal("sm_90a", t.device.arch)
    assert.same(expected, c:get())
  end)

  on_hopper("has the values that CUDA gives every bit pattern", function()
    local bytes, out, widen = string.char(table.unpack(counting(256))), t.alloc("f32", 513), kernel "widen"
    local a, b = t.alloc("f8e4m3", 256):set_bytes(bytes), t.alloc("f8e5m2", 256):set_bytes(bytes)
    widen:launch({ grid = 1, block = 256 }, out, a, b, -1.75)
    local function texts(values) return (table.concat(values, " "):gsub("%-nan", "nan")) end
    assert.equal(texts { texts(a:get()), texts(b:get()), -1.75 }, texts(out:get()))
    t.raises(function() widen:launch(t.ONE, out, b, b, 0) end, "a buffer of f8e4m3")
  end)

  test("passes as CUDA's storage type", function()
    local bytes = t.of("f8e4m3", { 1 })
    t.kernel("__global__ void k(unsigned char *x) { *x += 8; }"):launch(t.ONE, bytes)
    assert.equal(2, bytes:at(0))
  end)
end)

describe("prefetch", function()
  test("moves managed memory in a stream's order, and nothing else", function()
    local data, stream = t.alloc("i32", 1 << 18, { memory = "managed" }):fill(7), t.own(gpu.stream())
    assert.equal(7, data:prefetch("host"):prefetch(t.device, { stream = stream }):prefetch():at(#data - 1))
    t.own(data:slice(5, 0)):prefetch()
    t.raises(function() t.alloc("i32", 1):prefetch() end, "managed memory, and this buffer's is device")
    t.raises(function() data:prefetch(0) end, "must be a device")
    t.raises(function() gpu.capture(function() data:prefetch() end) end, "cannot hold a prefetch")
  end)

  test("reaches the driver with that place", function()
    local data, range = t.alloc("u8", 1 << 20, { memory = "managed" }), require("library").last_prefetch
    assert.equal(0, range(data:prefetch().address, data.bytes))
    assert.equal(-1, range(data:prefetch(gpu.device "host").address, data.bytes))
  end, t.on_gpu, "a GPU")
end)

describe("the host device", function()
  test("refuses each of these by name #slow", function()
    local host = t.own(gpu.device("host"):new_context())
    local empty = host:kernel { source = "__global__ void k() {}" }
    empty:launch { grid = 2, block = 1, cluster = 1, cooperative = false }
    t.raises(function() empty:launch { grid = 2, block = 1, cluster = 2 } end, "a cluster needs a CUDA device")
    t.raises(function() empty:bind { threads = 2, cooperative = true } end, "cooperative launch needs a CUDA device")
    t.raises(function() host:alloc("f32", 4):tensor_map { box = 4 } end, "tensor_map needs a CUDA device")
    t.raises(function() return host.default_stream.handle end, "stream.handle needs a CUDA device")
    t.raises(function() empty:sass() end, "sass needs a cubin", "host device")
    t.raises(function() host:capture(function() host:call(error) end) end, "call in a capture", "needs a CUDA device")
    local source = "__global__ void __cluster_dims__(2) k() {}"
    t.raises(function() host:kernel { source = source } end, "a cluster needs a CUDA device")
    assert.is_nil(empty.cubin)
  end)
end)
