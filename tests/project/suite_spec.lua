local t = require "support"
local test = t.tests(it, pending)

describe("the suite", function()
  test("counts passes, failures, leaks and skips apart, and says why it skips", function()
    local folder = t.folder {
      ["a_spec.lua"] = [[
        local test = require("support").tests(it, pending)
        test("passes", function() end, true, "nothing")
        test("fails", function() error("as planned") end)
        test("leaks", function() gpu.stream() end)
        test("is left out", function() error("it ran") end, false, "a unicorn")]],
    }
    local result = t.run { t.root .. "/tests/run.lua", folder .. "/a_spec.lua" }
    t.contains(result.out, "is left out (needs a unicorn)", "as planned", "left open", "1 passed, 2 failed, 1 skipped")
    assert.matches("a_spec.lua +[%d.]+ s  2 failed\n", result.out)
    assert.equal(1, result.status)
  end)
end)
