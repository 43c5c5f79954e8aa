-- Seeded random input for the names that the C half parses. It is worth most under `make sanitize`.
local m = require "mutation"
local t = require "support"
local test = t.tests(it, pending)

local pick, words = m.pick, m.words

local function mutated(samples, pieces)
  local text = math.random(4) == 1 and pick(samples) or m.mutated(pick(samples), pieces)
  return (text:gsub("%z", ""))
end

describe("the name of", function()
  test("a GPU event is taken if each qualifier is known", function()
    local samples = words "a__b.sum a__b:stat=avg:device=0 a__b.pct:device=12:stat=max"
    local pieces = words ": :: . = :stat= :device= 1"
    m.each(function(note)
      local name, known = note("cuda:::" .. mutated(samples, pieces)), true
      for qualifier in name:sub(8):gmatch ":([^:]*)" do
        known = known and (qualifier:find "^stat=." or qualifier:find "^device=%d+$") ~= nil
      end
      local ctx <close> = gpu.device("host"):new_context()
      local ok, session = m.attempt(ctx.counters, ctx, { name }, { optional = true })
      assert.equal(known, ok)
      t.contains(ok and session.missing[name] or session, ok and "need a CUDA device" or "unknown qualifier")
    end)
  end)

  test("a device is host, cuda or cuda:N", function()
    m.each(function(note)
      local id = note(mutated(words "host cuda cuda:70 cuda:99999", words "cuda : + 9 x"))
      local _, found = m.attempt(gpu.device, id)
      local well_formed = id == "host" or id == "cuda" or #id <= 11 and id:find "^cuda:%d+$" ~= nil
      assert.equal(well_formed, not tostring(found):find "unknown device")
    end)
  end)

  test("an unknown option gets only known ones suggested", function()
    m.each(function(note)
      local key = note(mutated(words "name memory numa", words "nam mem ory") .. "_")
      local _, problem = m.attempt(gpu.alloc, "u8", 1, { [key] = 1 })
      local ending = assert(problem:match "unknown option '.*'(.-); expected one of name, memory, numa$")
      assert.equal(problem:find "%(did you mean '" and "?)" or "", ending)
      for name in (problem:match "%(did you mean (.*)%?%)" or ""):gmatch "'(.-)'" do
        assert.is_truthy(name == "name" or name == "memory" or name == "numa")
      end
    end)
  end)
end)
