-- Sweeps and rows in a session that the test makes, with no process and no file.
local native = require "gpulua.native"
local run_session = require "gpulua.api.run_session"
local t = require "support"
local test = t.tests(it, pending)

-- Calls `action` with a new session as the current one. Returns the session, its records, and the text of those.
local function within(settings, action)
  local own, text, records = run_session.current, "", {}
  settings.silent, settings.channel = true, {
    run_record = function() return "" end,
    write = function(more) text = text .. more end,
    notify = function() end,
    check_settings = function() end,
  }
  local session = run_session.new(settings)
  run_session.current = session
  local ok, problem = pcall(action)
  run_session.current = own
  assert(ok, problem)
  for line in text:gmatch("[^\n]+") do
    records[#records + 1] = native.from_json(line)
  end
  return session, records, text
end

-- A sweep over i from 1 to 6, which lists in `ran` the points that it runs.
local function squares(ran)
  local function run(p)
    ran[#ran + 1] = p.i
    return { square = p.i * p.i }
  end
  return { name = "squares", axes = { { i = gpu.range(1, 6) } }, device = "host", run = run }
end

describe("a run session", function()
  test("takes the rows of gpu.emit, of workers and of sweeps, and shares none with another", function()
    for _ = 1, 2 do
      local _, records = within({ axes = { i = "2,3" } }, function()
        gpu.emit("e", { n = 1 }, { x = 5 })
        gpu.parallel_for(2, 2, function(n) gpu.emit("e", { n = n }, { x = 6 }) end)
        gpu.sweep(squares {})
      end)
      assert.same({ "sweep", "row", "row", "sweep", "row", "row" }, t.column(records, "record"))
      assert.same({ { x = 6 }, { square = 9 } }, { records[3].values, records[6].values })
    end
    assert.is_nil(run_session.current.sweeps.squares)
  end)

  test("has its own options and shard", function()
    local ran = {}
    for index = 0, 1 do
      local arguments = require("gpulua.api.arguments").new("s.lua", { "--n", tostring(index) })
      local session = within({ shard = { index = index, count = 2 }, arguments = arguments }, function()
        gpu.options { { "n", default = 7 } }
        gpu.sweep(squares(ran))
      end)
      assert.same({ { n = index }, 3 + 3 * index }, { session.options, #ran })
    end
    table.sort(ran)
    assert.same(gpu.range(1, 6), ran)
  end)
end)
