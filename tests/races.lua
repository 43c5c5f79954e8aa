-- What `make races` runs under ThreadSanitizer, beside sharing_spec.lua and parallel_spec.lua.
local t = require "support"
local test = t.tests(it, pending)

local MISUSE = t.root .. "/tests/stress/misuse.lua"

describe("ThreadSanitizer", function()
  test("finds a race between two workers", function()
    local code = ("package.cpath = %q gpu.parallel_for(1, 2, require 'race', { workers = 2 })"):format(package.cpath)
    local result = t.run { "--in-process", "-e", code }
    assert.not_equal(0, result.status)
    t.contains(result.err, "data race", "race.c")
  end)

  test("finds none among workers that make random calls on the same objects", function()
    t.ends(t.run { MISUSE, "--calls", 8000, "--workers", 4 }, 0)
  end)
end)
