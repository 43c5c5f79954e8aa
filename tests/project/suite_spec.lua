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

  test("adds up files that run side by side, and counts one that dies as failed", function()
    local meets = [[it("meets", function()
      io.open(%q, "w"):close()
      for _ = 1, 600 do
        if os.execute("sleep 0.1") and io.open(%q) then return end
      end
      error("ran alone")
    end)]]
    local folder = t.folder {
      ["a_spec.lua"] = meets:format("a", "b"),
      ["b_spec.lua"] = meets:format("b", "a") .. ' pending("is left out")',
      ["c_spec.lua"] = 'it("ends early", function() print("last words") os.exit(0) end)',
      ["d_spec.lua"] = 'it("fails", function() error("as planned") end)',
    }
    local env = { GPULUA_TEST_JOBS = 2 }
    local result = t.run { t.root .. "/tests/run.lua", folder, folder = folder, env = env, device = "host" }
    t.contains(result.out, "skipped: is left out", "last words", "as planned")
    assert.same({ 1, "2 passed, 2 failed, 1 skipped" }, { result.status, result.out:match("([^\n]*)\n$") })
  end)

  test("finds a spec by its name, and refuses a name that it lacks", function()
    for _, name in ipairs { "units_fuzz", "tests/units_fuzz_spec.lua" } do
      t.ends(t.run { t.root .. "/tests/run.lua", name }, 0, "util/units_fuzz_spec.lua", "\n2 passed, 0 failed")
    end
    t.ends(t.run { t.root .. "/tests/run.lua", "unicorn" }, 2, "no spec named 'unicorn'")
  end)
end)
