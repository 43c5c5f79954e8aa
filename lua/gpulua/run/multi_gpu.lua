-- --device all. Each GPU has a child process: a whole run, with its own supervisor, that sends its records here. They
-- become one run's records, in the files that the GPUs share and in one table.
local check = require "gpulua.util.check"
local lines = require "gpulua.util.lines"
local output = require "gpulua.run.output"
local placeholders = require "gpulua.run.placeholders"
local process = require "gpulua.process"
local progress = require "gpulua.views.progress"
local records = require "gpulua.results.records"

local multi_gpu = {}

---Ends the run if the flags do not go with --device all.
---@param line gpulua.CommandLine
---@return boolean separate whether each GPU has files of its own
local function check_line(line)
  local own = 0
  for _, path in ipairs(line.out) do
    own = own + (path:find("{device}") and 1 or 0)
  end
  if line.interactive or line["in-process"] then
    check.refuse("--device all starts a process for each GPU, which the REPL and --in-process do not allow")
  elseif own > 0 and own < #line.out then
    check.refuse("with --device all, every --out must have {device}, or none")
  end
  for _, flag in ipairs { "trace", "tau" } do
    if line[flag] and not line[flag]:find("{device}") then
      check.refuse("with --device all, --%s needs {device} in its path", flag)
    end
  end
  return own > 0
end

---Returns how the GPUs differ from those of a resumed file, or nil. Rows are recalled by the GPU's number, so each
---number must still be the same card.
---@param data gpulua.Dataset a resumed file's
---@param gpus gpulua.DeviceFacts[]
---@return string? change
local function changed_gpu(data, gpus)
  local record, origin = data.runs[1].record, require "gpulua.results.origin"
  for i = 1, record.device == "all" and #gpus + 1 or 0 do
    local id = "cuda:" .. i - 1
    local old, new = origin.new(record, id), origin.new({ devices = gpus }, id)
    if old.uuid ~= new.uuid then
      return ("%s was %s, and is now %s"):format(id, old.uuid or "absent", new.uuid or "absent")
    end
  end
end

---Sends the parent the rows of a child's own resumed file, since they belong in the table too.
---@param pipe file*
---@param data gpulua.Dataset
local function send_previous(pipe, data)
  for _, sweep in ipairs(data.sweeps) do
    pipe:write(require("gpulua.results.sweep_info").record(sweep))
    for _, row in ipairs(sweep.rows) do
      pipe:write(records.line("row", row))
    end
  end
  pipe:flush()
end

---Runs the script for one GPU, in the child process.
---@param job gpulua.Job
---@param device gpulua.DeviceFacts
---@param shared gpulua.Output?
---@param pipe file*
---@return integer status
local function run_child(job, device, shared, pipe)
  check.speaker = "gpulua: " .. device.id
  progress.silence()
  process.select_device(device.id, require("gpulua.run.launcher").local_rank())
  job.line = placeholders.fill(job.line, job.shard, device)
  job.line.device, job.shares_files, job.silent = device.id, shared ~= nil, true
  if shared then
    job.line.out, job.line.resume = {}, false
  end
  local own = output.new(job.line, job.shard)
  if own.data then
    send_previous(pipe, own.data)
  end
  own.data, own.has_files = shared and shared.data or own.data, true
  job.shared_targets = shared and shared.targets
  if own.profiling then
    own.profiling.heading = device.id .. ":\n"
  end
  table.insert(own.journals, require("gpulua.results.journal").through(pipe))
  job.output = own
  return require("gpulua.run.runner").run(job)
end

---Writes the children's records to the shared files until all children have ended.
---@param shared gpulua.Output
---@param merger gpulua.RecordMerger
---@return integer status the highest of the children's
---@return string? problem a failure to write the files
local function collect(shared, merger)
  local splitters, highest, problem = {}, 0, nil
  local received, signal = process.read_children()
  while received do
    local kept = {}
    for i, news in pairs(received) do
      local id = merger.gpus[i].id
      splitters[i] = splitters[i] or lines.splitter()
      for _, line in ipairs(type(news) == "string" and splitters[i]:feed(news) or {}) do
        kept[#kept + 1] = merger:add(id, line)
      end
      if type(news) == "number" then
        merger.endings[id].status, highest = news, math.max(highest, news)
      end
    end
    if not problem then
      problem = kept[1] and shared:write(kept) or shared:refresh()
      if problem then
        process.stop_children()
      end
    end
    if kept[1] then
      progress.say(("%d rows so far"):format(merger.rows))
    end
    received, signal = process.read_children()
  end
  progress.clear()
  local rest = merger:rest()
  problem = problem or rest[1] and shared:write(rest)
  return problem and 1 or signal and 128 + signal or highest, problem
end

---Runs the script on every GPU.
---@param job gpulua.Job without its output
---@return integer? status
function multi_gpu.run(job)
  local separate, line = check_line(job.line), placeholders.fill(job.line, job.shard)
  line.out, line.resume = separate and {} or line.out, line.resume and not separate
  line.profile, line.trace, line.tau = false, nil, nil
  local shared, gpus, problem = output.new(line, job.shard), require("gpulua.run.device_probe").run("all")
  if not gpus[1] then
    check.notice("--device all: %s", problem or "there is no GPU, since no NVIDIA driver is installed")
    return shared:finish(1, true, shared:write_run_record(job))
  end
  local change = shared.data and changed_gpu(shared.data, gpus)
  if change then
    require("gpulua.run.channel").refuse_resume(change)
  end
  for _, device in ipairs(gpus) do
    local pipe = process.fork_with_pipe()
    if pipe then
      process.exit(run_child(job, device, not separate and shared or nil, pipe), false)
    end
  end
  local merger = require("gpulua.run.record_merger").new(gpus)
  local status, unwritten = collect(shared, merger)
  local cut_short = false
  for _, ending in pairs(merger.endings) do
    cut_short = cut_short or ending.cut_short == true
  end
  shared.devices = merger.endings
  status = shared:finish(status, cut_short, unwritten)
  process.restore_signals()
  require("gpulua.views.tables").side_by_side(shared:dataset(), gpus)
  process.exit(status, false)
end

return multi_gpu
