-- The search's model, on the host device: what it costs, and how near it comes to the optimum of brute-forced spaces.
local programs = require "programs"
local sides = require "sides"

local TURNS = 3
-- Each a budget and its target.
local SHARES = { { 50, 0.91 }, { 100, 0.98 }, { 200, 0.998 } }

---@param script string
---@param ... string|number
---@return string printed
---@return number seconds
local function on_host(script, ...)
  return programs.run { arg[-1], "--device", "host", sides.folder .. "/" .. script, ... }
end

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local each, start, bytes = sides.take_turns(TURNS, {
    function() return (programs.figures_in((on_host("choosing.lua")))) end,
    function() return (select(2, on_host("choosing.lua", "--one_in", 1000, "--budget", 2))) end,
    function() return (select(2, programs.figures_in((on_host("choosing.lua", "--one_in", 1000))))) end,
  })
  for _, row in ipairs {
    { "Choosing a point, with 200 seen", "s", each, 5e-3 },
    { "Starting a search of 10^9 points", "s", start, 1 },
    { "Its memory", "B", bytes, 100e6 },
  } do
    add { work = row[1], against = "a limit", unit = row[2], ours = row[3], theirs = row[4], at_most = 1 }
  end
  local files = opt.spaces and table.concat(opt.spaces, ",")
  local shares = files and { programs.figures_in((on_host("spaces.lua", "--files", files))) } or {}
  for i, target in ipairs(SHARES) do
    local work = ("The share of the optimum after %d points"):format(target[1])
    add { work = work, against = "all", unit = "%", ours = shares[i], theirs = files and 1, at_least = target[2] }
  end
end
