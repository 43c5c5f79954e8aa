-- The phases of experiments/stream.lua, repeated, against the same in C++ on TBB.
local gpu = require "gpulua"
local sides = require "sides"

local TASKS, SLICE, BLOCK = 64, 16 << 20, 512
local TURNS, REPEATS = 15, 7

---@param run fun(phase: string): number
---@param phase string
---@return fun(): number
local function repeated(run, phase)
  return function()
    return (sides.take_turns(REPEATS, { function() return run(phase) end }))
  end
end

---@param _ bench.Options
---@param add bench.Add
return function(_, add)
  local ctx, teams, grid = gpu.context(), require "teams", math.ceil(gpu.device().sm_count / TASKS)
  local source <close> = ctx:alloc("u8", TASKS * SLICE):random(1)
  local target <close> = ctx:alloc("u8", TASKS * SLICE)
  local copy, cubin = ctx:kernel { file = "kernels/stream.cu", name = "copy_bytes" }, sides.cubin("kernels/stream.cu")
  teams.prepare(cubin, target.address, source.address, TASKS, SLICE, grid, BLOCK)

  ---@param phase string
  ---@return number seconds
  local function ours(phase)
    local started = gpu.now()
    gpu.parallel_for(0, TASKS - 1, function(task)
      local stream <close> = ctx:stream()
      if phase == "sync" then
        stream:sync()
      elseif phase == "copy" then
        local to <close>, from = target:slice(task * SLICE, SLICE), source:slice(task * SLICE, SLICE)
        copy:launch({ grid = grid, block = BLOCK, stream = stream }, to, from, SLICE)
        from:close()
      end
    end, { workers = TASKS })
    ctx:sync()
    return gpu.now() - started
  end

  for _, run in ipairs { ours, teams.run } do
    target:fill(0)
    ctx:sync()
    run("copy")
    target:check(source)
  end
  for _, phase in ipairs { "sync", "nosync", "copy" } do
    local score = { work = ("64 streams, `%s`"):format(phase), against = "C++ on TBB", unit = "s", at_most = 1.1 }
    score.ours, score.theirs = sides.take_turns(TURNS, { repeated(ours, phase), repeated(teams.run, phase) })
    add(score)
  end
end
