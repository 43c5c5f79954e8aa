local strings = require "gpulua.util.strings"

describe("text for people", function()
  it("is shortened by terminal cells", function()
    local shorten = strings.shorten
    assert.same({ "茶茶茶", "茶...", "abc..." }, { shorten("茶茶茶", 6), shorten("茶茶茶茶", 6), shorten("abcdefg", 6) })
  end)

  it("is aligned by terminal cells, with no padding after the last column", function()
    assert.same({ "茶   1   x", "tea  22  yy" }, strings.aligned { { "茶", "1", "x" }, { "tea", "22", "yy" } })
    assert.same({}, strings.aligned {})
  end)

  it("has bytes that are not UTF-8 escaped, wherever they are", function()
    local cases = { [""] = "", ["é\0"] = "é\0", ["\xFFa\xC3"] = "\\xFFa\\xC3", ["é\xE8\xA1é"] = "é\\xE8\\xA1é" }
    for bytes, text in pairs(cases) do
      assert.equal(text, strings.to_utf8(bytes))
    end
  end)
end)
