-- Host functions: their builds against nvcc's, and CUB's calls against nvbench's times and its whole process.
local gpu = require "gpulua"
local nvbench = require "nvbench"
local programs = require "programs"
local scores = require "scores"
local sides = require "sides"

local TURNS, CACHED_SECONDS = 5, 0.3
local BUILDS = { { "scramble.cu", "scramble", turns = 3 }, { "cub.cu", "call_cub", turns = 1 } }

---@param cache string the folder of the compile cache
---@param script string
---@param ... string
---@return (string|number)[] words
local function with_cache(cache, script, ...)
  return { "env", "GPULUA_CACHE=" .. cache, table.unpack(programs.gpulua(sides.folder .. "/" .. script, ...)) }
end

---Leaves the function in the cache.
---@param build { [1]: string, [2]: string, turns: integer }
---@param folder string
---@param add bench.Add
local function compare_build(build, folder, add)
  local file, ours, theirs = sides.folder .. "/" .. build[1], {}, {}
  local arch = "-arch=sm_" .. gpu.device().compute_capability:gsub("%.", "")
  local function load(cache)
    return assert(tonumber((programs.run(with_cache(cache, "load_function.lua", build[1], build[2])))))
  end
  add({ work = "A first build of " .. build[1], against = "`nvcc -shared`", unit = "s", at_most = 1.1 }, function(score)
    for turn = 1, build.turns do
      local bare = { "nvcc", "-shared", "-Xcompiler=-fPIC", arch, file, "-o", folder .. "/bare.so" }
      theirs[turn] = select(2, programs.run(bare))
      ours[turn] = load(turn == 1 and folder or folder .. "/" .. turn)
    end
    score.ours, score.theirs = sides.median(ours), sides.median(theirs)
  end)
  add({ work = "The same, cached", against = "a limit", unit = "s", at_most = 1 }, function(score)
    score.ours, score.theirs = sides.take_turns(3, { function() return load(folder) end }), CACHED_SECONDS
  end)
end

---@param call string
---@param n string|number
---@return string
local function name_of(call, n)
  return ("%s of 2^%.0f"):format(call, math.log(assert(tonumber(n)), 2))
end

---@param found table<string, number[]> gpulua's medians by point
---@param medians table<string, number> nvbench's
---@param call string
---@return bench.Score
local function furthest(found, medians, call)
  local each = {}
  for name, own in pairs(found) do
    local score = { work = "Its furthest median: " .. name, against = "nvbench", unit = "s", within = 0.02 }
    score.ours, score.theirs = sides.median(own), assert(medians[name], "nvbench has no median for " .. name)
    each[#each + 1] = name:find(call, 1, true) and score or nil
  end
  return scores.worst(each)
end

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local folder <close>, medians = programs.scratch(), nil
  for _, build in ipairs(BUILDS) do
    compare_build(build, folder.path, add)
  end
  local ours, found = sides.sweep(TURNS, with_cache(folder.path, "cub.lua"), function(point)
    return name_of(point.call, point.n)
  end)
  local score = { work = "CUB's reduce and radix sort", against = "nvbench", unit = "s", ours = ours, faster = 20 }
  add(score, opt.nvbench and function()
    score.theirs, medians = nvbench.run(opt.nvbench, "cub_point", name_of)
  end)
  if medians then
    add(furthest(found, medians, "reduce"))
    add(furthest(found, medians, "sort"))
  end
end
