-- Seeded random input for .npy files: it gives the right value, or an error of gpulua's own.
local m = require "mutation"
local t = require "support"
local test = t.tests(it, pending)

local pick, words = m.pick, m.words

describe("a .npy header", function()
  local function any_literal(depth)
    local kind = math.random(depth < 4 and 5 or 3)
    if kind == 1 then
      local number = m.any_integer()
      return number, number .. pick { "", "L" }
    elseif kind == 2 then
      local truth = math.random(2) == 1
      return truth, truth and "True" or "False"
    end
    local value, texts = {}, {}
    for i = 1, math.random(0, 4) do
      if kind == 3 then
        local pair = pick { { "a", "a" }, { "'", "\\'" }, { "\\", "\\\\" }, { "\n", "\\n" }, { "é", "\\xe9" },
          { "λ", "\\u03bb" }, { "λ", "λ" }, { '"', '\\"' }, { "], ", "], " }, { "😀", "\\U0001f600" } }
        value[i], texts[i] = pair[1], pair[2]
      else
        value[kind == 4 and i or "k" .. i], texts[i] = any_literal(depth + 1)
        texts[i] = (kind == 5 and ("'k%d': "):format(i) or "") .. texts[i]
      end
    end
    if kind == 3 then
      return table.concat(value), pick({ "'%s'", '"%s"', "u'%s'" }):format(table.concat(texts))
    end
    local text = table.concat(texts, pick { ",", ", ", " ,\n" }) .. (texts[1] and pick { "", ", " } or "")
    return value, pick(kind == 5 and { "{%s}" } or { "[%s]", "(%s)" }):format(text)
  end

  test("reads as Python would", function()
    m.each(function(note)
      local value, text = any_literal(1)
      assert.same({ value }, require("gpulua.api.npy_header").read(note("[" .. text .. "]")))
    end)
  end)

  test("that is damaged gives an error, or a buffer that the file can fill", function()
    local path, context = t.folder() .. "/a.npy", gpu.device("host"):context()
    local PIECES = words "( ) [ ] { } , : ' True (2,3) 4294967296 '<f8' '|V3' '>c8' ('a','<i2',(2,)), \\x \\U"
    m.each(function(note)
      local name = pick(words "matrix fortran packed complex latin1")
      local good = t.read(("%s/tests/fixtures/%s.npy"):format(t.root, name))
      local header, after = string.unpack("<s2", good, 9)
      header = note(m.mutated(header:match("^.*%S"), PIECES))
      local bytes = good:sub(1, 8) .. string.pack("<s2", header:sub(1, 65535)) .. good:sub(after)
      t.write(path, math.random(8) > 1 and bytes or note(m.mutated(good, PIECES)))
      local ok, result = m.attempt(context.load_npy, context, path)
      local _ <close> = ok and result
      assert.is_truthy(ok and result.bytes <= 8 * #t.read(path) or not ok and result:find("%.lua:%d+: "), result)
    end)
  end)
end)
