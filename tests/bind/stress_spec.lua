-- Short runs of the scripts in stress/. `make soak` has the long ones.
local t = require "support"
local test = t.tests(it, pending)

local MISUSE, STEADY = t.root .. "/tests/stress/misuse.lua", t.root .. "/tests/stress/steady.lua"

local function survives(words)
  local result = t.shell("timeout -k 5 900 " .. t.command(words) .. " >/dev/null")
  assert.equal(0, result.status, result.err)
  t.contains(result.err, "0 unclear errors, 0 objects left")
end

describe("random calls of every public function", function()
  test("end in a result or a clear error, and leak nothing #slow", function()
    survives { MISUSE, "--calls", t.on_gpu and 2000 or 10000 }
  end)

  test("do so from workers on the same objects #slow", function()
    survives { MISUSE, "--calls", t.on_gpu and 1000 or 4000, "--workers", 4 }
  end)

  test("give the driver no dead or foreign handle, and leave nothing in it #slow", function()
    local env = { LD_LIBRARY_PATH = t.root .. "/build/tests/pretend" }
    survives { MISUSE, "--calls", 5000, device = "cuda:0", env = env }
  end, t.toolkit and not t.on_gpu, "the CUDA Toolkit, and no GPU to take the stand-in's place")

  test("fail if a public function has no arguments to be called with", function()
    local code = ("gpu.novel = print package.path = %q .. package.path dofile(%q)"):format(
      t.root .. "/tests/stress/?.lua;",
      MISUSE
    )
    t.ends(t.script(code), 1, "gpu.novel is public, and calls.lua has no arguments for it")
  end)
end)

describe("memory", function()
  test("stays flat over many launches and streams #slow", function()
    local result = t.ends(t.run { STEADY, "--launches", 100000, "--streams", 1000 }, 0)
    assert.equal(6, select(2, result.out:gsub("flat\n", "")))
  end)

  test("that grows is reported", function()
    local result = t.run { STEADY, "--launches", 1000, "--streams", 100, "--leak", "4MiB", device = "host" }
    t.contains(t.ends(result, 1, "memory has grown").out, "GREW: device, heap, objects")
  end)
end)
