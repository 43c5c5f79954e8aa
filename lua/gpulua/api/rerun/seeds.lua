-- The seeds of math.random and buffer:random. A new process leaves out the points that have rows, so each point, and
-- what follows a sweep, draws from a sequence that does not depend on which points have run.
local inputs = require "gpulua.api.inputs"
local native = require "gpulua.native"
local sources = require "gpulua.util.sources"

local seeds = {}

---Seeds math.random, in workers too, from the run's seed. So does a later math.randomseed with no argument.
---@param seed integer
function seeds.start(seed)
  local randomseed = math.randomseed
  randomseed(seed)
  native.seed_workers(seed)
  rawset(math, "randomseed", function(...)
    if select("#", ...) == 0 then
      return randomseed(seed, native.next_seed())
    end
    return inputs.relay("randomseed", randomseed, ...)
  end)
end

---@alias gpulua.Seeds { lua: integer|false, buffers: integer }

---Draws the seeds of a sweep.
---@param with_lua boolean whether math.random follows them too
---@return gpulua.Seeds
function seeds.draw(with_lua)
  return { lua = with_lua and math.random(0), buffers = native.next_seed() }
end

---Switches this thread to a sweep's sequence of that name.
---@param drawn gpulua.Seeds
---@param name string
function seeds.switch(drawn, name)
  local number = sources.hash_number(name)
  native.branch_seeds(drawn.buffers, number)
  if drawn.lua then
    math.randomseed(drawn.lua, number)
  end
end

return seeds
