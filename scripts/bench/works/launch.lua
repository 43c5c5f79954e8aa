-- What a launch of four arguments costs the host: from Lua, from a C loop, and from three Python libraries.
local gpu = require "gpulua"
local programs = require "programs"
local sides = require "sides"

local TURNS, BATCH = 400, sides.BATCH
local LIBRARIES = { { "cuda.core", "cuda.core" }, { "CuPy", "cupy" }, { "Triton", "triton" } }

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local baseline, kernel, stream = sides.baseline(), gpu.kernel { file = sides.TOUCH, name = "touch" }, gpu.stream()
  local a, b, c = gpu.alloc("f64", 32):fill(0), gpu.alloc("f64", 32):fill(1), gpu.alloc("f64", 32):fill(2)
  local configuration = { grid = 1, block = 32, stream = stream }
  local run = kernel:bind(configuration, a, b, c, 32)

  ---@param loop fun()
  ---@return fun(): number
  local function per_launch(loop)
    return function()
      local started = gpu.now()
      loop()
      local seconds = gpu.now() - started
      stream:sync()
      return seconds / BATCH
    end
  end

  local in_c, bound, checked, anew = sides.take_turns(TURNS, {
    function() return baseline.launches(BATCH) / BATCH end,
    per_launch(function()
      for _ = 1, BATCH do
        run()
      end
    end),
    per_launch(function()
      for _ = 1, BATCH do
        kernel:launch(configuration, a, b, c, 32)
      end
    end),
    per_launch(function()
      for _ = 1, BATCH do
        kernel:launch({ grid = 1, block = 32, stream = stream }, a, b, c, 32)
      end
    end),
  })
  assert(a:at(31) == 3, "the kernel did not run")
  add { work = "Bound launch", against = "C", unit = "s", ours = bound, theirs = in_c, at_most = 1.03 }
  add { work = "Checked launch", against = "C", unit = "s", ours = checked, theirs = in_c, at_most = 1.12 }
  add { work = "Checked, a new table each time", against = "C", unit = "s", ours = anew, theirs = in_c, at_most = 1.20 }
  for _, library in ipairs(LIBRARIES) do
    local name, module = table.unpack(library)
    local score = { work = "Checked launch", against = name, unit = "s", ours = checked, faster = 1 }
    add(score, programs.has_module(opt.python, module) and function()
      local printed = programs.run { opt.python, "-B", sides.folder .. "/peers/launch.py", module, BATCH, TURNS }
      score.theirs = assert(tonumber(printed:match("(%S+)\n$")), printed)
    end)
  end
end
