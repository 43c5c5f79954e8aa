-- A repeated counter session against the same calls to CUPTI from C. The sides take turns, and a figure is a median.
local gpu = require "gpulua"
local sides = require "sides"

local opt = gpu.options { { "sessions", default = 30, min = 1, help = "counts in each of 3 turns" } }

local baseline, a = sides.baseline(), gpu.alloc("f64", 32):fill(0)
local bound = gpu.kernel { file = sides.TOUCH }:bind({ grid = 1, block = 32, stream = gpu.stream() }, a, a, a, 32)
local read, written = sides.metric_of "dram_read_bytes", sides.metric_of "dram_write_bytes"

-- The counters serve one side at a time, so each turn sets them up anew and drops its first count.
local ours, theirs = {}, {}
for _ = 1, 3 do
  local session = gpu.counters { read, written }
  for i = 0, opt.sessions do
    local started = gpu.now()
    session:start()
    bound()
    session:stop()
    ours[#ours + 1] = i > 0 and gpu.now() - started or nil
  end
  session:close()
  table.move(baseline.sessions(opt.sessions + 1, read, written), 2, opt.sessions + 1, #theirs + 1, theirs)
end
local values = { gpulua = sides.median(ours), c = sides.median(theirs) }
values.ratio = values.gpulua / values.c
gpu.emit("session", {}, values, { units = { gpulua = "s", c = "s" } })
