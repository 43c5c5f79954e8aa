local t = require "support"
local test = t.tests(it, pending)

local PRELUDE = ([[
  package.cpath = %q
  gpu.emit("before", {}, { x = 1 })
  local tidy <close> = setmetatable({}, { __close = function() print("tidied") end })
  local function ready() local file <close> = io.open("ready", "w") file:write(require("probe").pid()) end
  local function forever() for _ = 1, 3e10 do end error("never interrupted") end
]]):format(t.root .. "/build/tests/?.so")

-- Sends the run each signal in turn once the script has called ready(). What a hang-up does is inherited, so it is set
-- here: the suite itself may be under nohup.
local function interrupt(code, signals, options)
  options = options or {}
  local folder = t.folder { ["s.lua"] = PRELUDE .. code }
  local result = t.shell(
    ([[env --%s-signal=HUP %s & run=$!
    for i in $(seq 600); do [ -s ready ] && break; sleep 0.05; done
    for signal in %s; do sleep 0.2; kill -$signal $run; done; wait $run]]):format(
      options.nohup and "ignore" or "default",
      t.command { "s.lua", "--out", "r.jsonl", options.flag, device = options.device or "host" },
      signals
    ),
    folder
  )
  result.records, result.child = t.records(folder .. "/r.jsonl"), t.read(folder .. "/ready")
  return result
end

local function stopped_cleanly(result, status)
  t.ends(result, status, status == 130 and "interrupted" or "terminated")
  t.contains(result.out, "tidied")
  assert.same({ record = "end", status = status, cut_short = true }, result.records[#result.records])
  assert.equal("before", result.records[3].sweep)
end

describe("a signal", function()
  test("stops a Lua loop cleanly #slow", function()
    stopped_cleanly(interrupt("ready() forever()", "INT"), 130)
    stopped_cleanly(interrupt("ready() forever()", "TERM"), 143)
    stopped_cleanly(interrupt("ready() forever()", "INT", { flag = "--in-process" }), 130)
  end)

  test("is not swallowed by pcall, and reaches coroutines #slow", function()
    stopped_cleanly(interrupt("ready() for _ = 1, 1e6 do pcall(forever) end", "INT"), 130)
    stopped_cleanly(
      interrupt("ready() coroutine.wrap(function() coroutine.resume(coroutine.create(forever)) end)()", "INT"),
      130
    )
  end)

  test("stops a measurement, inside its body or between samples #slow", function()
    local measure = ([[local run = gpu.kernel { source = %q, name = "busy" }
      :bind({ grid = 1, block = 1 }, gpu.alloc("i32", 1), 1e-4)
      ready() gpu.measure(%%s, { samples = 300000, warmup = 0 })]]):format((t.SPIN:gsub("%%", "%%%%")))
    for _, body in ipairs { "run", "function() run() forever() end" } do
      stopped_cleanly(interrupt(measure:format(body), "INT", { device = t.device.id }), 130)
    end
  end)

  test("stops a wait for a kernel #slow", function()
    local launch = ([[gpu.kernel { source = %q, name = "spin" }
      :launch({ grid = 1, block = 1 }, gpu.alloc("i32", 1), 1, 60) ]]):format(t.SPIN)
    stopped_cleanly(interrupt(launch .. "ready() gpu.sync()", "INT", { device = t.device.id }), 130)
    stopped_cleanly(
      interrupt(
        launch .. "ready() gpu.parallel_for(1, 4, function() gpu.sync() end, { workers = 4 })",
        "INT",
        { device = t.device.id }
      ),
      130
    )
  end)

  test(
    "stops every worker",
    function() stopped_cleanly(interrupt("ready() gpu.parallel_for(1, 1000, forever, { workers = 8 })", "INT"), 130) end
  )

  test("keeps the rows that workers had made", function()
    local result = interrupt(
      [[gpu.parallel_for(1, 501, function(j)
      if j > 500 then ready() forever() end
      gpu.emit("worker", { j = j }, {})
    end, { workers = 1 })]],
      "INT",
      { device = t.device.id }
    )
    stopped_cleanly(result, 130)
    local last
    for _, record in ipairs(result.records) do
      last = record.record == "row" and record or last
    end
    assert.equal(500, last.point.j)
  end)

  test("ends a run that is stuck in C, and the file still ends #slow", function()
    local result = interrupt("ready() require('probe').doze(30000) print('woke')", "INT")
    assert.same({ 130, 130 }, { result.status, result.records[#result.records].status })
    assert.is_nil(result.out:find("woke"))
  end)

  test("of a hang-up ends the file too", function()
    local result = interrupt("ready() forever()", "HUP")
    assert.same({ 129, 129 }, { result.status, result.records[#result.records].status })
  end)

  test(
    "of a hang-up leaves a run under nohup going",
    function() stopped_cleanly(interrupt("ready() forever()", "HUP TERM", { nohup = true }), 143) end
  )

  test("that kills the parent leaves no child, and the rows so far", function()
    local result = interrupt("ready() forever()", "KILL")
    assert.equal("row", result.records[#result.records].record)
    assert.is_nil(result.out:find("tidied"))
    assert.equal(
      0,
      t.shell(
        ("for i in $(seq 100); do grep -qs 'State:.[RS]' /proc/%d/status || exit 0; sleep 0.05; done; exit 1"):format(
          result.child
        )
      ).status
    )
  end)
end)
