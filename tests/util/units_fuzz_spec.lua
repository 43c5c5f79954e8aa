-- Seeded random input for numbers with units: it gives the right value, or an error of gpulua's own.
local m = require "mutation"
local t = require "support"
local units = require "gpulua.util.units"
local verdict = require "gpulua.analysis.verdict"
local test = t.tests(it, pending)

local pick = m.pick

describe("numbers, sizes, times and shares", function()
  test("read back as they were written, and powers as Lua has them", function()
    m.each(function(note)
      local float, integer = string.unpack("d", string.pack("j", math.random(0))), m.any_integer() * pick { 1, -1 }
      assert.equal(units.is_finite(float) and float or nil, units.parse_number(note(units.exact(float))))
      assert.equal(integer, units.parse_number(note(tostring(integer))))
      local text = note(pick { "", "-" } .. math.random(0, 40) .. "^" .. math.random(-3, 9))
      local power = load("return " .. text)()
      assert.equal(units.is_finite(power) and power or nil, units.parse_number(text))
      local unit = pick { { "", 1 }, { "B", 1 }, { "kB", 1000 }, { " MiB", 1 << 20 }, { "g", 1 << 30 } }
      local count = m.any_integer()
      local fits = count <= math.maxinteger // unit[2]
      assert.equal(fits and count * unit[2] or nil, units.parse_bytes(note(count .. unit[1])))
      assert.equal((count >> 30) * 3600, units.parse_seconds(note((count >> 30) .. "h")))
    end)
  end)

  test("are finite or refused", function()
    m.each(function(note)
      local text = note(m.soup())
      local bytes = units.parse_bytes(text)
      assert.is_true(bytes == nil or math.type(bytes) == "integer" and bytes >= 0)
      for _, read in ipairs { units.parse_number, units.parse_seconds, verdict.read_threshold } do
        local ok, value = m.attempt(read, text)
        assert.is_true(ok and (value == nil or units.is_finite(value)))
      end
    end)
  end)
end)
