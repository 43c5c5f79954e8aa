-- Seeded random input for kernel sources: it gives the right value, or an error of gpulua's own.
local m = require "mutation"
local t = require "support"
local test = t.tests(it, pending)

local pick, some, words = m.pick, m.some, m.words

describe("the search for a source's headers", function()
  local includes = require("gpulua.native").includes
  local DECOYS = {
    "/* see http://x.org */", '// /* #include "decoy.h"\n', 'const char *s = "/* #include <decoy.h>";', "#if 1\n",
    "char c = '\"', d = '#';", "int n = 1'000;", 'const char *r = R"x(" /* )x";', "\n", "// #include a macro\n",
    '\n#define TEXT(include) #include "decoy.h"\n',
  }
  local FORMS = {
    '\n#include "a.h"\n', "\n\t#include<a.h>", '\n # /**/ include \\\n "a.h" // x\n', '\n/* a\n */ #include "a.h"\n',
    "\n#/* a\n */include/**/<a.h>\n",
  }

  test("finds those that were put in it, and no others", function()
    local folder = t.folder {
      ["a.h"] = '\xEF\xBB\xBF#include "in/b.h"\r\n#include <string>\r\n',
      ["in/b.h"] = '#include "../a.h"\n#include "c.h"',
      ["in/c.h"] = "",
      ["decoy.h"] = "",
    }
    local options, all = { "-DA=1", "-I" .. folder }, { folder .. "/a.h", folder .. "/in/b.h", folder .. "/in/c.h" }
    m.each(function(note)
      local form = math.random(3) > 1 and pick(FORMS)
      local source = table.concat(some(DECOYS, 4)) .. (form or "") .. table.concat(some(DECOYS, 4))
      source = note((source:gsub("\n", pick { "\n", "\r\n" })))
      assert.same({ form and all or {}, true }, { includes(source, options) })
      source = note((m.mutated(source, words [[/* */ // " < > \ # include __has_include(]]):gsub("%z", "")))
      assert.is_true((m.attempt(includes, source, options)))
    end)
  end)

  test("says when a macro or __has_include may bring in more", function()
    local folder = t.folder { ["a.h"] = "#include NAME", ["b.h"] = "" }
    assert.same({ { folder .. "/a.h" }, false }, { includes('#include "a.h"', { "-I" .. folder }) })
    assert.same({ { folder .. "/b.h" }, false }, { includes("#if __has_include (<b.h>)", { "-I" .. folder }) })
  end)
end)
