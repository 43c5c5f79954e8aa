-- What `make races` runs under ThreadSanitizer, beside sharing_spec.lua and parallel_spec.lua.
local t = require "support"
local test = t.tests(it, pending)

local MISUSE = t.root .. "/tests/stress/misuse.lua"

describe("ThreadSanitizer", function()
  test("finds a race between two workers", function()
    local code = "gpu.parallel_for(1, 2, require 'race', { workers = 2 })"
    local result = t.run { "--in-process", "-e", code, env = { LUA_CPATH_5_4 = t.root .. "/build/tests/?.so" } }
    assert.not_equal(0, result.status)
    t.contains(result.err, "data race", "race.c")
  end)

  test("finds none among workers that make random calls on the same objects", function()
    -- They do race on the contents of buffers, which is a script's own affair.
    local path = t.folder() .. "/races.supp"
    t.write(path, t.read(t.root .. "/tests/races.supp") .. "race:src/backend/cpu.c\n")
    local env = { TSAN_OPTIONS = ("%s:suppressions=%q"):format(os.getenv "TSAN_OPTIONS", path) }
    t.ends(t.run { MISUSE, "--calls", 20000, "--workers", 4, env = env }, 0)
  end)
end)
