-- Copies between host and device: each way and both at once, pinned and pageable, over sizes.
--
-- Copies run back to back and are timed by the host's clock, as a program would see them. "both"
-- uses two streams and counts the bytes of both. A pageable copy holds up the thread that asked for
-- it, so there the two directions take turns. Every copy's output is poisoned first and verified.
local gpu = require "gpulua"

local opt = gpu.options {
  { "size", type = "bytes", min = 1, help = "the largest copy (default: 512MiB; 64MiB on the host)" },
}

local device = gpu.device()
local largest = opt.size or device.kind == "cuda" and 512 << 20 or 64 << 20
local sizes = { largest }
while sizes[1] // 8 >= 4096 do
  table.insert(sizes, 1, sizes[1] // 8)
end
if device.kind == "host" then
  io.stderr:write("transfer: the host device has no bus to cross, so these are copies within the host's memory\n")
end

local streams = { gpu.context().default_stream, gpu.stream() }
local device_in, device_out = gpu.alloc("u8", largest, { name = "device" }), gpu.alloc("u8", largest):random(1)

for _, memory in ipairs { "pinned", "pageable" } do
  local host_in <close> = gpu.alloc("u8", largest, { name = "host", memory = memory, numa = device.numa_node })
  local host_out <close> = gpu.alloc("u8", largest, { memory = memory, numa = device.numa_node }):random(2)
  local to_device = { to = device_in, from = host_out }
  local to_host = { to = host_in, from = device_out }

  for _, direction in ipairs { { "to device", to_device }, { "to host", to_host }, { "both", to_device, to_host } } do
    for _, size in ipairs(sizes) do
      local copies = {}
      for i = 2, #direction do
        local way = direction[i] --[[@as table]]
        copies[i - 1] = { way.to:slice(0, size):random(3), way.from:slice(0, size), { stream = streams[i - 1] } }
      end
      local result = gpu.measure(function()
        for _, copy in ipairs(copies) do
          copy[1]:copy_from(copy[2], copy[3])
        end
      end, { bytes = #copies * size, peak = false, timer = "wall", replay = "batch", samples = 9 })
      for _, copy in ipairs(copies) do
        copy[1]:check(copy[2]):close()
        copy[2]:close()
      end
      gpu.emit("transfer", { memory = memory, direction = direction[1], size = size }, result, {
        columns = { "bandwidth", "median", "timer", "cache" },
        units = { size = "B" },
      })
    end
  end
end
