-- A process that launches one cached kernel, against a C program that only makes a context.
local sides = require "sides"

local TURNS = 15

---@param _ bench.Options
---@param add bench.Add
return function(_, add)
  local process = require("baseline").process
  local script = ([[local a = gpu.alloc("f64", 32)
    gpu.kernel { file = %q, name = "touch" }:launch({ grid = 1, block = 32 }, a, a, a, 32)
    gpu.sync()]]):format(sides.TOUCH)
  local ours, theirs = sides.take_turns(TURNS, {
    function() return process(arg[-1], "--device", "cuda:0", "-e", script) end,
    function() return process(sides.build .. "/bench/make_context") end,
  })
  add { work = "Start to first launch", against = "C", unit = "s", ours = ours, theirs = theirs, at_most = 1.15 }
end
