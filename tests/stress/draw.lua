-- Random choices, and values that are wrong almost anywhere.
local draw = {}

function draw.chance(share) return math.random() < share end

function draw.among(list) return list[math.random(#list)] end

function draw.one(...) return (select(math.random(select("#", ...)), ...)) end

function draw.maybe(...)
  if draw.chance(0.5) then
    return draw.one(...)
  end
  return nil
end

function draw.list(most, make)
  local list = {}
  for i = 1, math.random(most) do
    list[i] = make(i)
  end
  return list
end

-- In an order that is the same in every process, or a seed could not be replayed.
function draw.keys(map)
  local keys = {}
  for key in next, map do
    keys[#keys + 1] = (type(key) == "string" or type(key) == "number") and key or nil
  end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  return keys
end

local NUMBERS = {
  -1, 0, -0.0, 1, 2, 3, 7, 0.5, -2.5, 33, 256, 1025, 65536, 1e-300, 0 / 0, 1 / 0, -1 / 0, (1 << 31) - 1, 1 << 31,
  -(1 << 31) - 1, 1 << 32, 1 << 45, 2 ^ 53, 1 << 62, 2 ^ 63, 2 ^ 64, -1e300, 1e300, math.maxinteger, math.mininteger,
}
-- None names a file outside the working folder.
local STRINGS = {
  "", " ", "1", "x", "f32", "f32*", "host", "cuda:", "cuda:99", "pinned", "%s%n%", "a\0b", "\xFF\xFE", "é\n\"'\\", "::",
  "*[", "median", ("long "):rep(60), ("x"):rep(70000),
}

local function nest(depth) return depth == 0 and {} or { nest(depth - 1) } end

local OTHERS = {
  function() return {} end,
  function() return { {} } end,
  function() return { 1, nil, 3 } end,
  function() return { [0] = 1, [1.5] = 2, [true] = 3 } end,
  function() return { [draw.among(STRINGS)] = draw.among(NUMBERS) } end,
  function() return draw.list(9, function() return draw.among(NUMBERS) end) end,
  function() return draw.list(3, function() return draw.among(STRINGS) end) end,
  function() return nest(300) end,
  function()
    local ring = {}
    ring[draw.one(1, "x")] = ring
    return ring
  end,
  function() return setmetatable({}, { __call = function() end }) end,
  function() return setmetatable({}, { __metatable = draw.one("device", "context", 1), struct = 1 }) end,
  function() return function() end end,
  function() return function() error("as planned") end end,
  function() return function() error(draw.one(nil, { planned = true })) end end,
  function() return function() coroutine.yield() end end,
  function() return coroutine.create(print) end,
  function() return draw.one(io.stdin, gpu.null) end,
  function() return draw.one(true, false, nil) end,
}

-- `handle` gives one of gpulua's, of any kind and perhaps closed.
function draw.wild(handle, instead_of)
  local kind = draw.chance(0.5) and type(instead_of) or draw.one("number", "string", "userdata", "table", "table")
  if kind == "number" then
    return draw.one(draw.among(NUMBERS), math.type(instead_of) and instead_of + draw.one(-1, 1) or -1)
  elseif kind == "string" then
    return draw.among(STRINGS)
  end
  return kind == "userdata" and handle() or draw.among(OTHERS)()
end

-- Replaces, drops or adds one value, at any depth.
function draw.spoil(holder, key, handle)
  local value = holder[key]
  for _ = 1, 4 do
    local keys = type(value) == "table" and draw.chance(0.8) and draw.keys(value)
    if not keys then
      break
    end
    holder, key = value, keys[1] and draw.chance(0.9) and draw.among(keys) or draw.one(#value + 1, "strem", 0)
    value = holder[key]
  end
  holder[key] = draw.wild(handle, value)
end

return draw
