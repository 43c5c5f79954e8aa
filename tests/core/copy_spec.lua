local t = require "support"
local test = t.tests(it, pending)

local function counting(shape)
  local buffer, values = t.alloc("i32", shape), {}
  for i = 1, #buffer do
    values[i] = i - 1
  end
  return buffer:set(values)
end

describe("gpu.copy", function()
  test("takes a block with steps, and by default the rest of the source", function()
    local map, tile = counting { 4, 6 }, t.alloc("i32", { 2, 3 }):fill(-1)
    assert.equal(tile, gpu.copy { dst = tile, src = map, src_origin = { 1, 1 }, src_step = { 2, 2 } })
    assert.same({ 7, 9, 11, 19, 21, 23 }, tile:get())
    gpu.copy { dst = tile, src = map, dst_origin = { 1, 0 }, dst_step = { 9, 2 }, extent = { 1, 2 } }
    assert.same({ 7, 9, 11, 0, 21, 1 }, tile:get())
    gpu.copy { dst = tile, src = map, src_origin = { 4, 0 }, extent = { 0, 3 } }
    assert.same({ 7, 9, 11, 0, 21, 1 }, tile:get())
  end)

  test("goes between ranks", function()
    local cube, line = counting { 2, 3, 4 }, t.alloc("i32", 5):fill(-1)
    gpu.copy { dst = line, dst_step = 2, src = cube, src_origin = { 1, 2, 1 }, extent = { 1, 1, 3 } }
    assert.same({ 21, -1, 22, -1, 23 }, line:get())
    gpu.copy { dst = line, dst_origin = 1, src = cube, src_origin = { 0, 0, 3 }, extent = { 1, 3, 1 } }
    assert.same({ 21, 3, 7, 11, 23 }, line:get())
    local face = gpu.copy { dst = t.alloc("i32", { 2, 3 }), src = cube, src_origin = { 0, 0, 3 } }
    assert.same({ 3, 7, 11, 15, 19, 23 }, face:get())
    gpu.copy { dst = cube, dst_origin = { 0, 1, 0 }, src = face, extent = { 2, 1, 3 } }
    assert.same({ { 3, 7, 11, 7 }, { 15, 19, 23, 19 } }, { cube:get(4, 4), cube:get(16, 4) })
    t.raises(function() gpu.copy { dst = line, src = face } end, "dst has 1 dimension, so the extent can be above 1")
    t.raises(function() gpu.copy { dst = line, dst_origin = 4, src = face, extent = { 1, 2 } } end, "in dimension 1")
  end)

  test("is queued on its stream, and captured", function()
    local map, stream = counting { 4, 6 }, t.own(gpu.stream())
    local column = t.alloc("i32", { 4, 1 }, { memory = "pinned" }):fill(-1)
    local graph = t.own(gpu.capture(function() gpu.copy { dst = column, src = map, extent = { 4, 1 } } end))
    local release = t.hold(stream)
    gpu.copy { dst = column, src = map, src_origin = { 0, 5 }, stream = stream }
    assert.same({ -1 }, column:get(0, 1, { stream = t.own(gpu.stream()) }))
    assert.is_true(release())
    assert.same({ 5, 11, 17, 23 }, column:get())
    graph()
    assert.same({ 0, 6, 12, 18 }, column:get())
  end)

  test("keeps what copied pointers point to", function()
    local from, to = gpu.alloc("f32*", 4), t.alloc("f32*", 2)
    do
      local target <close> = gpu.alloc("f32", 1)
      gpu.copy { dst = to, src = from:fill(target), src_step = 2 }
    end
    from:close()
    assert.equal(2, t.count_handles("buffer"))
  end)

  test("names what is wrong, before anything moves", function()
    local map, tile = counting { 4, 6 }, t.alloc("i32", { 2, 3 }):fill(-1)
    for _, case in ipairs {
      { {}, "out of dst's bounds in dimension 1: origin 0, extent 4 and step 1, in a size of 2" },
      { { extent = { 2, 3 }, src_step = { 1, 3 } }, "out of src's bounds in dimension 2" },
      { { extent = { 2, 3 }, dst_origin = { 0, 1 } }, "out of dst's bounds in dimension 2" },
      { { extent = { 2, 2 }, src_step = { math.maxinteger, 1 } }, "out of src's bounds" },
      { { extent = { 1, 1 }, src_origin = { math.maxinteger, 0 } }, "out of src's bounds" },
      { { src_origin = { 4, 0 } }, "out of src's bounds" },
      { { extent = { 2 } }, "extent must have one number per dimension, which is 2, but has 1" },
      { { extent = 2 }, "extent must be a list" },
      { { src_step = { 1, 0 } }, "src_step[2] must be an integer of at least 1" },
      { { dst_origin = { -1, 0 } }, "dst_origin[1]" },
      { { extent = { 1.5, 1 } }, "extent[1]" },
      { { extnet = { 1, 1 } }, "did you mean 'extent'" },
      { { src = t.alloc("f32", { 2, 3 }) }, "same element type" },
      { { src = t.alloc("i32", { 1, 1, 1, 1 }) }, "at most 3" },
      { { src = 5 }, "src must be a buffer" },
      { { extent = { 1, 1 }, stream = t.own(t.own(t.device:new_context()):stream()) }, "another context" },
    } do
      case[1].dst, case[1].src = tile, case[1].src or map
      t.raises(function() gpu.copy(case[1]) end, case[2])
    end
    t.raises(function() gpu.copy(tile, map) end, "must be a table")
    assert.same({ -1, -1, -1, -1, -1, -1 }, tile:get())
  end)

  test("takes pitches above 2 GiB, and millions of rows", function()
    local wide, narrow = t.alloc("u8", { 3, (1 << 31) + 7 }), t.alloc("u8", { 3, 512 }):random(1)
    gpu.copy { dst = wide, dst_origin = { 0, 1 << 30 }, src = narrow }
    local back = t.alloc("u8", { 3, 512 }, { memory = "pinned" })
    gpu.copy({ dst = back, src = wide, src_origin = { 0, 1 << 30 }, extent = { 3, 512 } }):check(narrow)
    local tall = t.alloc("u8", { 5e6, 60 }):random(2)
    local by_kernel, by_driver = t.alloc("u8", { 5e6, 16 }), t.alloc("u8", { 5e6, 16 }, { memory = "pinned" })
    gpu.copy { dst = by_kernel, src = tall, src_origin = { 0, 44 } }
    gpu.copy({ dst = by_driver, src = tall, src_origin = { 0, 44 } }):check(by_kernel)
    assert.same(tall:get(#tall - 16), by_driver:get(#by_driver - 16))
  end, t.on_gpu, "a GPU")
end)

describe("random strided copies", function()
  -- A side of a copy: its shape, origin and step.
  local function any_side(extent, shape)
    local side = { shape = {}, origin = {}, step = {} }
    for i, count in ipairs(extent) do
      local step = math.random(3) == 1 and math.random(3) or 1
      step = shape and (count - 1) * step >= shape[i] and 1 or step
      local span = (count - 1) * step + 1
      side.shape[i] = shape and shape[i] or span + (math.random(3) == 1 and 0 or math.random(0, 3))
      side.origin[i], side.step[i] = math.random(0, side.shape[i] - span), step
    end
    return side
  end

  -- The plain loop.
  local function offsets(side, extent)
    local found = { 0 }
    for i, count in ipairs(extent) do
      local longer = {}
      for _, outer in ipairs(found) do
        for place = 0, count - 1 do
          longer[#longer + 1] = outer * side.shape[i] + side.origin[i] + place * side.step[i]
        end
      end
      found = longer
    end
    return found
  end

  local function any_extent(max_length)
    local extent = {}
    for i = 1, math.random(3) do
      extent[i] = math.random(4)
    end
    extent[#extent] = math.random(math.random(2) == 1 and 5 or max_length)
    return extent
  end

  local function request(dst, to, src, from, extent)
    local copy = { dst = dst, dst_origin = to.origin, dst_step = to.step, extent = extent }
    copy.src, copy.src_origin, copy.src_step = src, from.origin, from.step
    return copy
  end

  local function expected(dst, to, src, from, extent)
    local size, elements, source = dst.bytes // #dst, {}, src:get_bytes()
    for element in dst:get_bytes():gmatch(("."):rep(size)) do
      elements[#elements + 1] = element
    end
    local sources = offsets(from, extent)
    for i, offset in ipairs(offsets(to, extent)) do
      elements[offset + 1] = source:sub(sources[i] * size + 1, (sources[i] + 1) * size)
    end
    return table.concat(elements)
  end

  test("agree with a plain loop, between all memories, contexts and devices #slow", function()
    local own, other, host = gpu.context(), t.own(t.device:new_context()), t.own(gpu.device("host"):new_context())
    local homes = { { own, "device" }, { own, "device" }, { own, "pinned" }, { own, "pageable" }, { own, "managed" } }
    table.move({ { other, "device" }, { other, "pinned" }, { host, "device" } }, 1, 3, #homes + 1, homes)
    local types = { "u8", "u16", "u32", "u64", gpu.struct { { "v", "u8", 3 } }, gpu.struct { { "v", "u64", 6 } } }
    local streams = { [own] = t.own(own:stream()), [other] = t.own(other:stream()), [host] = t.own(host:stream()) }
    for seed = 1, 1500 do
      math.randomseed(seed)
      local extent, element = any_extent(150), types[math.random(#types)]
      local to, from, there, here = any_side(extent), any_side(extent), homes[math.random(8)], homes[math.random(8)]
      local dst <close> = there[1]:alloc(element, to.shape, { memory = there[2] }):random(seed)
      local src <close> = here[1]:alloc(element, from.shape, { memory = here[2] }):random(-seed)
      local wanted, copy = expected(dst, to, src, from, extent), request(dst, to, src, from, extent)
      local method = math.random(4)
      if method == 4 and there[1] == here[1] and there[2] ~= "pageable" and here[2] ~= "pageable" then
        local graph <close> = here[1]:capture(function() gpu.copy(copy) end)
        graph()
      else
        copy.stream = method == 1 and streams[there[1]] or method == 2 and streams[here[1]] or nil
        gpu.copy(copy)
      end
      local _ = copy.stream and copy.stream:sync()
      assert.is_true(wanted == dst:get_bytes(), "seed " .. seed)
    end
  end)

  test("within one array are refused exactly when they share an element", function()
    local refused = 0
    for seed = 1, 1500 do
      math.randomseed(seed)
      local extent, shape = any_extent(8), {}
      for i, count in ipairs(extent) do
        shape[i] = 3 * count + 1
      end
      local to, from, taken, shared = any_side(extent, shape), any_side(extent, shape), {}, false
      local targets, sources = offsets(to, extent), offsets(from, extent)
      for _, offset in ipairs(targets) do
        taken[offset] = true
      end
      for _, offset in ipairs(sources) do
        shared = shared or taken[offset] and table.concat(targets, " ") ~= table.concat(sources, " ")
      end
      local array <close> = gpu.alloc("u16", shape):random(seed)
      local wanted = shared and array:get_bytes() or expected(array, to, array, from, extent)
      local copied, why = pcall(gpu.copy, request(array, to, array, from, extent))
      assert.is_true(copied == not shared and wanted == array:get_bytes(), "seed " .. seed)
      refused = refused + (not copied and why:find("overlap") and 1 or 0)
    end
    assert.is_true(refused > 100 and refused < 1400)
  end)
end)
