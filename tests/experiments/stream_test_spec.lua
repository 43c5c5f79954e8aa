local t = require "support"
local test = t.tests(it, pending)

local function stream(words)
  local result, sweeps = t.experiment("stream", words)
  local rows = sweeps.stream
  assert.same({ "sync", "nosync", "copy" }, { rows[1].point.phase, rows[2].point.phase, rows[3].point.phase })
  return result, rows
end

local function explains_once(result, rows, reason)
  assert.equal(1, select(2, result.err:gsub(reason, "")))
  for _, row in ipairs(rows) do
    t.contains(row.values.missing, reason)
    assert.is_true(row.values.seconds > 0 and row.values.read == nil)
    assert.equal(t.can_count("perf::TASK-CLOCK"), row.values.counters["perf::TASK-CLOCK"] ~= nil)
  end
end

describe("experiments/stream.lua", function()
  test("counts the copy within 1%, and the empty phases below 1 MB", function()
    local _, rows = stream {}
    for _, name in ipairs { "read", "written" } do
      assert.is_true(rows[1].values[name] < 1e6 and rows[2].values[name] < 1e6)
      assert.near(1 << 30, rows[3].values[name], 0.01 * (1 << 30))
      assert.equal(rows[3].values[name] / (1 << 30), rows[3].values[name .. "_ratio"])
    end
  end, t.on_gpu and t.can_count("dram_write_bytes"), "GPU counters")

  test("reports the host device as such #slow", function()
    local result, rows = stream { "--size", "1MiB", device = "host" }
    t.contains(result.out, "stream on host")
    assert.same({ "host", 1 << 20 }, { rows[3].device, rows[3].values.expected })
    explains_once(result, rows, "no GPU counters")
  end)

  test("still runs without permission to count", function()
    local result, rows =
      stream { "--size", "1MiB", env = { CUDA_HOME = t.root .. "/build/tests/refusing", REFUSAL = 35 } }
    explains_once(result, rows, "no permission")
  end, t.on_gpu, "a GPU")

  test("verifies any size over any number of streams", function()
    for size, streams in pairs { [100003] = 7, [5] = 64 } do
      local _, rows = stream { "--size", size, "--streams", streams, "--workers", 3 }
      assert.equal(size, rows[3].values.expected)
    end
  end)

  test("counts other events", function()
    local _, rows = stream { "--size", "1MiB", "--events", "perf::PAGE-FAULTS" }
    assert.is_number(rows[3].values.counters["perf::PAGE-FAULTS"])
    assert.is_nil(rows[3].values.missing)
  end, t.can_count("perf::PAGE-FAULTS"), "a PAPI that counts")

  test("fails when the copy is wrong", function()
    local folder = t.folder {
      ["s.lua"] = t.read(t.root .. "/lua/experiments/stream.lua"),
      ["kernels/stream.cu"] = t.read(t.root .. "/kernels/stream.cu")
        :gsub("to%[i%] = from%[i%];", "{ if (i != 9) to[i] = from[i]; }"),
    }
    local result = t.ends(t.run { folder .. "/s.lua", "--size", "1MiB" }, 1, "check of buffer 'target'", "offset 144")
    assert.is_nil(result.out:find("\ncopy"))
  end)
end)
