-- gpu.copy against the driver's 2-D copy, on the left half of the rows of an array.
--
-- Both sides copy between the same two buffers and wait. They take turns, and a figure is a median.
local gpu = require "gpulua"
local sides = require "sides"

local opt = gpu.options {
  { "size", default = "256MiB", type = "bytes", min = 1 << 16, help = "bytes to copy" },
  { "turns", default = 15, min = 1, help = "copies by each side" },
}

local baseline, stream = sides.baseline(), gpu.stream()

gpu.sweep {
  name = "rows",
  axes = {
    { to = { "device", "device", "pinned" }, from = { "device", "pinned", "device" } },
    { row = { 16, 128, 256, 1024, 16384 } },
  },
  run = function(p)
    local rows = opt.size // p.row
    local shape, extent = { rows, p.row // 4 }, { rows, p.row // 8 }
    local dst <close> = gpu.alloc("f64", shape, { memory = p.to }):fill(0)
    local src <close> = gpu.alloc("f64", shape, { memory = p.from }):fill(1)
    local to, from = dst.address, src.address
    ---@return number
    local function ours()
      local started = gpu.now()
      gpu.copy { dst = dst, src = src, extent = extent, stream = stream }
      stream:sync()
      return gpu.now() - started
    end
    ours()
    assert(dst:at(rows - 1, extent[2] - 1) == 1 and dst:at(rows - 1, extent[2]) == 0, "the copy is wrong")
    local own, in_c = sides.take_turns(opt.turns, {
      ours,
      function()
        return baseline.copy_rows(to, from, p.row, rows, 2 * p.row)
      end,
    })
    local values = { gpulua = opt.size / own, driver = opt.size / in_c }
    values.ratio = values.gpulua / values.driver
    return values
  end,
  metric = "gpulua",
  better = "higher",
  units = { row = "B", gpulua = "B/s", driver = "B/s" },
}
