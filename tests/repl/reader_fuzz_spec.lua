-- Seeded random input for the REPL: it gives the right value, or an error of gpulua's own.
local m = require "mutation"
local t = require "support"
local test = t.tests(it, pending)

local pick, some, words = m.pick, m.some, m.words

describe("the REPL's reader", function()
  local syntax = require "gpulua.repl.syntax"
  local VALUES = { "1", "0x1p-2", "1e+2", "a", "b", "-a", "#'--\\''", "#[==[]]\n]==]", "(a)", '#"\\z\n end"',
    "#{ 1;\n2 }", "(function(...) local a = 3 return a end)()", "a\n+ b", "a --[[ ( ]] * 2", "#('x')\n:rep(2)",
    "(a >= b and 1 or 2)" }
  local FORMS = { "local a = %s", "local b, a = %s, 5", "a = %s", "b = %s", "log(%s)", "local c <const> = %s log(c)",
    "if a then local a = %s log(a) else log(0) end", "for i = 1, 2\ndo log(i + %s) end", "log { %s }", "log\n(%s)",
    "repeat local z = %s until\nz", "local function f() return a + %s end a = 1 log(f())", "while not a do b = %s end",
    "do goto on log(%s) ::on:: end" }
  local function any_statement() return pick(FORMS):format(pick(VALUES)) end

  test("runs a text, statement by statement, as Lua runs it whole", function()
    local scope = require "gpulua.repl.scope"
    m.each(function(note)
      local parts = some(function() return any_statement() .. pick { "\n", " ", ";", " -- )\n" } end, 8)
      local text, logs = note("local a, b = 2, 3\n" .. table.concat(parts) .. "log(a, b)"), { {}, {} }
      local function logger(i) return function(...) table.insert(logs[i], { ... }) end end
      assert(load(text, "=", "t", { log = logger(1) }))()
      scope.declare("log", logger(2))
      for _, statement in ipairs(syntax.statements(text)) do
        assert.is_false(syntax.is_unfinished(statement.text))
        assert(scope.compile(statement.text, "="))()
      end
      assert.same(logs[1], logs[2])
    end)
  end)

  test("compiles what Lua compiles, and takes any other text", function()
    local scope, PIECES = require "gpulua.repl.scope", words "local end ( ) [[ ]] -- ' ; :: <close> , = . : function 0x"
    m.each(function(note)
      local text = note(m.mutated(any_statement() .. "\n" .. any_statement(), PIECES))
      scope.declare("c", 1)
      assert.equal(load(text, "=", "t") ~= nil, scope.compile(text, "=") ~= nil)
      assert(m.attempt(syntax.statements, text))
      m.attempt(require("gpulua.repl.completion").candidates, text)
    end)
  end)
end)
