-- Times merge and report --outliers on made-up results of a whole cluster, with a file for each GPU.
--
-- Two models alternate by host, and figures scatter by 1%. Every 97th GPU is slow, fails a point, lacks one, is cut
-- short or has fallen to the host, in turn. Exactly those must be named.
local gpu = require "gpulua"
local json = require("gpulua.native").json
local programs = require "programs"

local opt = gpu.options {
  { "gpus", default = 10000, min = 16, help = "eight to a host" },
  { "rows", default = 20, min = 2, help = "for each GPU" },
  { "samples", default = 0, min = 0, help = "make the rows whole measurements, with this many" },
}

local FAULTS = { "slow", "failed", "missing", "cut short", "host" }
local scratch <close> = programs.scratch()
local folder = scratch.path

---@param median number
---@return table
local function values_of(median)
  local values = { median = median, ci_low = 0.999 * median, ci_high = 1.001 * median }
  if opt.samples > 0 then
    for key in ("min max mean stddev noise tick bytes bandwidth peak peak_fraction power sm_clock"):gmatch("%S+") do
      values[key] = median * math.random()
    end
    values.samples, values.warnings = {}, { "" }
    values.stopped_by, values.timer, values.cache = "tick", "events", "cold"
    for i = 1, opt.samples do
      values.samples[i] = median * (0.99 + 0.02 * math.random())
    end
  end
  return values
end

---@param number integer
---@param fault string?
---@return string name
local function write_file(number, fault)
  local host, id, slower = "node" .. number // 8, fault == "host" and "host" or "cuda:" .. number % 8, number // 8 % 2
  local device = { id = id, name = "Model " .. slower, uuid = id ~= "host" and ("GPU-%08x"):format(number) or nil }
  local lines = {
    json { record = "run", format = 1, script_hash = "0", host = host, device = id, devices = { device } },
    json { record = "sweep", name = "check", metric = "median", better = "lower" },
  }
  for n = 1, opt.rows - (fault == "missing" and 1 or 0) do
    local median = 1e-3 * n * (1 + slower) * (0.99 + 0.02 * math.random()) * (fault == "slow" and n == 2 and 1.08 or 1)
    local status = fault == "failed" and n == 1 and "failed" or "ok"
    local row = { record = "row", sweep = "check", point = { n = n }, device = id, status = status }
    row.values = values_of(median)
    lines[#lines + 1] = json(row)
  end
  lines[#lines + 1] = fault ~= "cut short" and json { record = "end", status = fault == "failed" and 1 or 0 } or nil
  assert(io.open(("%s/%d.jsonl"):format(folder, number), "w")):write(table.concat(lines, "\n"), "\n"):close()
  return host .. " " .. id
end

math.randomseed(1)
local planted, count = {}, 0
for number = 0, opt.gpus - 1 do
  local fault = number % 97 == 3 and FAULTS[count % #FAULTS + 1] or nil
  planted[write_file(number, fault)], count = fault, count + (fault and 1 or 0)
end

---@param name string
---@param words string[]
---@return string printed
local function timed(name, words)
  local printed, seconds, status = programs.try(words)
  assert(status == 0 or status == 1, printed)
  gpu.emit("fleet", { command = name }, { time = seconds }, { units = { time = "s" }, device = "host" })
  return printed
end

local merged = timed("merge", { arg[-1], "merge", folder, "--out", folder .. "/all/merged.jsonl" })
assert(merged:find(("from %d tasks on %d devices"):format(opt.gpus, opt.gpus)), merged)
for _, source in ipairs { { "outliers of the files", folder }, { "outliers of the merged one", folder .. "/all" } } do
  local printed, named = timed(source[1], { arg[-1], "report", "--outliers", source[2] }), 0
  for host, id, finding in printed:gmatch("\n(node%d+) +(%S+)([^\n]*)") do
    assert(finding:find(planted[host .. " " .. id] or "\0", 1, true), host .. " " .. id .. finding)
    named = named + 1
  end
  assert(named == count, ("%d were named, of %d planted"):format(named, count))
end
print(("found all %d planted GPUs of %d, and no other"):format(count, opt.gpus))
