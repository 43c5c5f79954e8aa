-- Seeded random input for the parsers. GPULUA_FUZZ_SEED is the first seed, and GPULUA_FUZZ_COUNT how many to try.
local m = {}

local FIRST = math.tointeger(tonumber(os.getenv "GPULUA_FUZZ_SEED" or "1"))
local COUNT = math.tointeger(tonumber(os.getenv "GPULUA_FUZZ_COUNT" or "300"))
local MAX_INSTRUCTIONS = 200000000

function m.pick(list) return list[math.random(#list)] end

function m.words(text)
  local words = {}
  for word in text:gmatch("%S+") do
    words[#words + 1] = word
  end
  return words
end

-- Up to `most` results of a function, or picks from a list.
function m.some(source, most)
  local items = {}
  for i = 1, math.random(0, most) do
    items[i] = type(source) == "function" and source(i) or m.pick(source)
  end
  return items
end

local ODD = { "\0", "\r", "\n", " ", "\xFF", "é", "%", "\\", "'", '"', "-", "9223372036854775807", "1e999", "0" }

-- Cuts, repeats, replaces and inserts, a few times.
function m.mutated(text, pieces)
  for _ = 1, math.random(3) do
    local at = math.random(0, #text)
    local span = text:sub(at + 1, at + math.random(0, 6))
    local new = m.pick { "", span:rep(math.random(2, 50)), m.pick(ODD), m.pick(pieces), m.pick(pieces) .. span }
    text = text:sub(1, at) .. new .. (math.random(20) > 1 and text:sub(at + #span + 1) or "")
  end
  return text
end

m.NUMBERS = m.words "0 1 2 3 7 10 -1 -2 0.5 .25 1e3 1e-3 63 64 1024 0x10 1e308 1e-308 9223372036854775807 0xFFFFFFFFF"
m.SIGNS = m.words "^ : , x * . - + e k KiB GB b ms h s % / = 0x"

function m.any_integer() return math.random(0) >> math.random(1, 63) end

function m.soup() return m.mutated(table.concat(m.some(m.NUMBERS, 3), m.pick(m.SIGNS)), m.SIGNS) end

-- Gives whether it succeeded, the result or the error, and what it printed. A refusal of usage is an error too.
-- Fails for an error of Lua's own in gpulua's code.
function m.attempt(action, ...)
  local own, saved = package.loaded["gpulua.globals"], { io.stdout, io.stderr, os.exit, print }
  local file <close> = io.tmpfile()
  local function printed() return file:seek("set") and file:read("a") end
  rawset(io, "stdout", file)
  rawset(io, "stderr", file)
  rawset(os, "exit", function(status) error(("status %d: %s"):format(status, printed()), 0) end)
  own.print = function(line) file:write(line, "\n") end
  local ok, result = pcall(action, ...)
  for i, name in ipairs { "stdout", "stderr", "exit" } do
    rawset(i < 3 and io or os, name, saved[i])
  end
  own.print = saved[4]
  for _, sign in ipairs(ok and {} or { "gpulua/[%l/_]+%.lua:%d", "argparse%.lua", "bad argument", "enough memory" }) do
    assert(not result:find(sign), result)
  end
  return ok, result, printed()
end

-- Calls `case(note)` for each seed, or for one in `rarity`. A failure names the seed, and what was last noted.
function m.each(case, rarity)
  for seed = FIRST, FIRST + (COUNT - 1) // (rarity or 1) do
    local noted
    math.randomseed(seed)
    debug.sethook(function() error("gpulua/hang.lua:1: " .. debug.traceback(), 0) end, "", MAX_INSTRUCTIONS)
    local ok, problem = pcall(case, function(input)
      noted = input
      return input
    end)
    debug.sethook()
    if not ok then
      error(("seed %d: %s\nfor %q"):format(seed, problem, tostring(noted):sub(1, 4000)), 0)
    end
  end
end

return m
