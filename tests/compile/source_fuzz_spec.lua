-- Seeded random input for kernel sources: it gives the right value, or an error of gpulua's own.
local m = require "mutation"
local t = require "support"
local test = t.tests(it, pending)

local pick, some, words = m.pick, m.some, m.words

describe("the scan of a kernel's source", function()
  local cuda_scan = require "gpulua.api.cuda_scan"
  local DECOYS = {
    "/* see http://x.org */", "// /* __global__ void no()\n", "/* __global__ void no() { */", "// a \\\n } \n",
    'const char *s = "/* __global__ void no() {";', "char c = '\"', d = '}', e = '\\'';", "int n = 1'000;",
    'const char *r = R"x(" __global__ void no() { )")x";', "\n#define NO(no) __global__ void no() {\n", "\n",
    "__device__ int f(int a) { return a / 2; }", "struct S { int x; };", '\n// #include "absent.h"\n',
  }
  local FORMS = {
    "__global__ void %s(int *x) { if (x) { *x = 1; } }",
    'extern "C" __global__ void __launch_bounds__((64), 2) %s() {}',
    "static void __global__\n%s /* ( */ (void) {}", "__attribute__((used)) __global__ void %s();",
    "\n#define KERNEL __global__ void\nKERNEL %s() {}", "template <int N = (2 > 1)> __global__ void %s() {}",
  }

  test("gives a name that compiles", function()
    assert.equal("a::b::k", t.kernel("/* http://x */ namespace a { namespace b { __global__ void k() {} } }").name)
  end)

  test("finds the kernels and headers that were put in it, and no others", function()
    local folder = t.folder {
      ["a.h"] = '// a\r#include <string>\r#include "in/b.h"\r',
      ["in/b.h"] = '#include "../a.h"',
    }
    m.each(function(note)
      local parts, plain, templates, includes = {}, {}, {}, math.random(2) == 1
      for i = 1, math.random(5) do
        local form, space = pick(FORMS), pick { { "%s", "" }, { "namespace { %s }", "" },
          { "namespace a { namespace b::c { %s } }", "a::b::c::" }, { 'extern "C++" { %s }', "" } }
        local inside = table.concat(some(DECOYS, 2)) .. form:format("k" .. i)
        parts[i] = table.concat(some(DECOYS, 3)) .. space[1]:format(inside)
        table.insert(form:find("^template") and templates or plain, space[2] .. "k" .. i)
      end
      table.insert(parts, math.random(#parts), includes and '\n # /**/ include \\\n "a.h" // x\n' or "")
      local source = note((table.concat(parts):gsub("\n", pick { "\n", "\r\n", "\r" })))
      assert.same({ plain, templates }, { cuda_scan.kernels(source) })
      local headers, complete = cuda_scan.headers(source, { folder })
      assert.same({ includes and 2 or 0, true }, { #headers, complete })
      source = note(m.mutated(source, words [[/* */ // " ' R"( ( ) { } # __global__ namespace]]))
      assert.is_true((m.attempt(cuda_scan.kernels, source)) and (m.attempt(cuda_scan.headers, source, { folder })))
    end)
  end)
end)
