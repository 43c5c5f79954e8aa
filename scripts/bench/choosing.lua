-- What a search costs by itself, in a space of 10^9 points of which `where` lets 1 in --one-in through. Prints the
-- seconds for each of the 40 points up to the budget's last, and the peak memory.
local gpu = require "gpulua"

local opt = gpu.options { { "one_in", default = 1, min = 1 } }

local axes, names = {}, {}
for i = 1, 9 do
  names[i] = "x" .. i
  axes[i] = { [names[i]] = gpu.range(1, 10) }
end

local rows = gpu.sweep {
  name = "choosing",
  axes = axes,
  where = function(p) return (100 * (p.x1 - p.x2) + 10 * (p.x3 - p.x4) + p.x5 - p.x6) % opt.one_in == 0 end,
  run = function(p)
    local cost = 0
    for i, name in ipairs(names) do
      cost = cost + (p[name] - i) ^ 2
    end
    return { median = cost }
  end,
  budget = 220,
  batch = 8,
  quiet = true,
}

local first, file <close> = math.max(1, #rows - 40), assert(io.open("/proc/self/status"))
local each = (rows[#rows].elapsed - rows[first].elapsed) / (#rows - first)
print("figures:", each, 1024 * tonumber(file:read("a"):match("VmHWM:%s*(%d+)")))
