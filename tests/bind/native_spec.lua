local gpu = require "gpulua"
local native = require "gpulua.native"

describe("native.width", function()
  it("counts the terminal cells of UTF-8 text", function()
    for text, cells in pairs { [""] = 0, abc = 3, ["µs"] = 2, ["e\u{301}"] = 1, ["行列x"] = 5, ["\u{1F680}"] = 2 } do
      assert.equal(cells, native.width(text), text)
    end
  end)

  it("counts one cell for an unprintable character, and for each byte that is not UTF-8", function()
    local cases = { ["a\0\t\27"] = 4, ["\u{85}"] = 1, ["\xFF行"] = 3, ["\xE8\xA1"] = 2, ["\u{D800}"] = 3 }
    cases["\u{110000}"] = 4
    for text, cells in pairs(cases) do
      assert.equal(cells, native.width(text), ("%q"):format(text))
    end
  end)

  it("works in workers, and leaves the process's locale as it is", function()
    local before = os.setlocale()
    local widths = gpu.parallel_for(1, 4, function(i)
      return native.width(("行"):rep(i))
    end)
    assert.same({ 2, 4, 6, 8 }, widths)
    assert.equal(before, os.setlocale())
  end)
end)
