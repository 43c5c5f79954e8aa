-- Launches with a planted bottleneck: { the bottleneck, a name, the kernel, its configuration, its further arguments }.
local N = 1 << 26

local planted = {
  { "bandwidth", "scaled copy", "bandwidth", { threads = N // 4 }, "in" },
  { "compute", "multiply-adds", "compute", { threads = 1 << 20 }, 1024 },
  { "uncoalesced", "every 32nd load", "gather", { threads = N // 32 }, "in", 32 },
  { "uncoalesced", "every 2nd load", "gather", { threads = N // 2 }, "in", 2 },
  { "uncoalesced", "every 8th store", "scatter", { threads = N // 8 }, "in", 8 },
  { "bank conflicts", "one bank", "banks", { threads = 1 << 19 }, 32, 128 },
  { "bank conflicts", "16 banks", "banks", { threads = 1 << 19 }, 2, 1024 },
  { "compute", "all banks", "banks", { threads = 1 << 19 }, 1, 1024 },
  { "too few threads", "four blocks", "strides", { grid = 4, block = 64 }, "in", 1 << 18 },
  { "too few threads", "a warp each", "strides", { grid = 132, block = 32 }, "in", 1 << 22 },
  { "too few threads", "blocks of one", "strides", { grid = 8192, block = 1 }, "in", 1 << 22 },
  { "occupancy", "crowded", "strides", { grid = 1024, block = 64, shared = 200 << 10 }, "in", 1 << 23 },
  { "spills", "an indexed array", "spills", { threads = 1 << 19 }, 128 },
  { "bandwidth", "an array of structs", "structs", { threads = N // 4 }, "in" },
  { "L1 bandwidth", "lookups", "lookups", { threads = 1 << 19, block = 256 }, 1024 },
}

-- `own` is given each handle that is made.
function planted.bind(folder, own)
  local module = own(gpu.module { file = folder .. "/fixtures/planted.cu" })
  local input, out, bound = own(gpu.alloc("f32", N)):fill(1), own(gpu.alloc("f32", N)), {}
  for i, case in ipairs(planted) do
    local first = case[5] == "in" and input or case[5]
    bound[i] = own(own(module:kernel(case[3])):bind(case[4], out, first, table.unpack(case, 6)))
  end
  return bound
end

return planted
