local t = require "support"
local test = t.tests(it, pending)

describe("devices", function()
  test("are listed with the host last, and found by id", function()
    local devices = gpu.devices()
    assert.equal("host", devices[#devices].id)
    assert.equal(t.device, gpu.device(t.device.id))
    assert.equal(t.device, gpu.context().device)
    t.contains(t.device, t.device.id, t.device.name)
  end)

  test("the host claims nothing of a GPU's", function()
    local host = gpu.device("host")
    assert.equal("host", host.kind)
    assert.equal(tonumber(t.shell("env -u OMP_NUM_THREADS nproc").out), host.sm_count)
    for _, field in ipairs { "peak_bandwidth", "uuid", "compute_capability", "memory_clock", "bus_width", "ecc" } do
      assert.is_nil(host[field], field)
    end
  end)

  test("a GPU's facts agree with nvidia-smi", function()
    local device = t.device
    local line = t.shell(
      "nvidia-smi --format=csv,noheader,nounits --query-gpu=name,compute_cap,clocks.max.memory -i " .. device.uuid
    ).out
    assert.equal(
      ("%s, %s, %d\n"):format(device.name, device.compute_capability, device.memory_clock // 1000000),
      line
    )
    assert.equal(2 * device.memory_clock * device.bus_width // 8, device.peak_bandwidth)
    assert.equal(device.l2_size, device:attribute("CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE"))
    assert.is_boolean(device.ecc)
    t.raises(function() device:attribute("warp_sise") end, "did you mean 'warp_size'")
  end, t.on_gpu, "a GPU")

  test("have attributes", function()
    assert.equal(1024, t.device:attribute("max_threads_per_block"))
    assert.equal(t.device.sm_count, t.device:attribute("MULTIPROCESSOR_COUNT"))
    t.raises(function() t.device:attribute("colour") end, "'colour'")
  end)

  test("refuse options where there are none", function()
    for _, method in ipairs { "context", "sensors" } do
      t.raises(function() t.device[method](t.device, { flags = 1 }) end, method .. " takes no options")
    end
    t.raises(function() t.device:new_context { flags = 1 } end, "unknown option 'flags'")
    t.raises(function() t.device:attribute("warp_size", {}) end, "attribute takes no options")
    t.raises(function() t.device:counters("x", {}) end, "counters takes no options")
    local data, stream, on = t.alloc("u8", 4), t.own(gpu.stream()), { stream = gpu.context().default_stream }
    for name, call in pairs {
      context = function() gpu.context { flags = 1 } end,
      sync = function() gpu.sync(on) end,
      record = function() stream:record { timing = false } end,
      set_bytes = function() data:set_bytes("a", 0, on) end,
      slice = function() data:slice(0, 1, { name = "part" }) end,
      copy = function() gpu.copy({ dst = data, src = data }, on) end,
    } do
      t.raises(call, name .. " takes no options")
    end
  end)

  test("refuse wrong ids and fields", function()
    t.raises(function() gpu.device("gpu0") end, "unknown device 'gpu0'")
    t.raises(function() gpu.device(0) end, "must be a string")
    local forged = setmetatable({}, { __metatable = "device" })
    t.raises(function() gpu.emit("forged", {}, { y = 1 }, { device = forged }) end, "must be a string, got a table")
    t.raises(function() return t.device.sm_cuont end, "did you mean 'sm_count'")
    t.raises(function() t.device.name = "x" end, "read-only")
    t.raises(function() t.device.context() end, "call it with ':'")
  end)
end)
