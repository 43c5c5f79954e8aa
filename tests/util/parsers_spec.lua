-- Seeded random input for all that the Lua half parses: it gives the right value, or an error of gpulua's own.
local m = require "mutation"
local t = require "support"
local test = t.tests(it, pending)

local native, units = require "gpulua.native", require "gpulua.util.units"
local pick, some, words = m.pick, m.some, m.words

local NUMBERS = words "0 1 2 3 7 10 -1 -2 0.5 .25 1e3 1e-3 63 64 1024 0x10 1e308 1e-308 9223372036854775807 0xFFFFFFFFF"
local SIGNS = words "^ : , x * . - + e k KiB GB b ms h s % / = 0x"

local function any_integer() return math.random(0) >> math.random(1, 63) end

local function soup() return m.mutated(table.concat(some(NUMBERS, 3), pick(SIGNS)), SIGNS) end

describe("numbers, sizes, times and shares", function()
  test("read back as they were written, and powers as Lua has them", function()
    m.each(function(note)
      local float, integer = string.unpack("d", string.pack("j", math.random(0))), any_integer() * pick { 1, -1 }
      assert.equal(units.is_finite(float) and float or nil, units.parse_number(note(units.exact(float))))
      assert.equal(integer, units.parse_number(note(tostring(integer))))
      local text = note(pick { "", "-" } .. math.random(0, 40) .. "^" .. math.random(-3, 9))
      local power = load("return " .. text)()
      assert.equal(units.is_finite(power) and power or nil, units.parse_number(text))
      local unit = pick { { "", 1 }, { "B", 1 }, { "kB", 1000 }, { " MiB", 1 << 20 }, { "g", 1 << 30 } }
      local count = any_integer()
      local fits = count <= math.maxinteger // unit[2]
      assert.equal(fits and count * unit[2] or nil, units.parse_bytes(note(count .. unit[1])))
      assert.equal((count >> 30) * 3600, units.parse_seconds(note((count >> 30) .. "h")))
    end)
  end)

  test("are finite or refused", function()
    m.each(function(note)
      local text = note(soup())
      local bytes = units.parse_bytes(text)
      assert.is_true(bytes == nil or math.type(bytes) == "integer" and bytes >= 0)
      for _, read in ipairs { units.parse_number, units.parse_seconds, require("gpulua.analysis.verdict").read_threshold } do
        local ok, value = m.attempt(read, text)
        assert.is_true(ok and (value == nil or units.is_finite(value)))
      end
    end)
  end)
end)

describe("an axis on the command line", function()
  local overrides = require "gpulua.api.overrides"
  local function read(word, own)
    local ok, values = m.attempt(function()
      local texts, problem = overrides.split { word }
      overrides.set(texts or error("status 2: " .. problem, 0), "")
      return overrides.values(next(texts), own)
    end)
    overrides.set({}, "")
    return ok, values
  end

  test("has the values that a loop over integers has", function()
    m.each(function(note)
      local first, factor, wanted = math.random(50), math.random(2, 10), {}
      local last = first
      for _ = 1, math.random(0, math.floor(math.log(2 ^ 56, factor))) do
        wanted[#wanted + 1], last = last, last * factor
      end
      local short = wanted[1] and math.random(0, 1) or 0
      wanted[#wanted + 1] = short == 0 and last or nil
      assert.same({ true, wanted }, { read(note(("n=%d:%d:x%d"):format(first, last - short, factor)), { 1 }) })

      local exponent, step = pick { "", "e-1", "e-2", "e-9" }, math.random(99) * pick { 1, -1 }
      first, wanted = any_integer() % 10 ^ math.random(12) // 1 * pick { 1, -1 }, {}
      last = first + step * math.random(0, 30) + pick { 0, (step + 1) // 2 }
      for value = first, last, step do
        wanted[#wanted + 1] = tonumber(("%d%s"):format(value, exponent))
      end
      local text = ("n=%d%s:%d%s:%d%s"):format(first, exponent, last, exponent, step, exponent)
      assert.same({ true, wanted }, { read(note(text), { 1 }) })
    end)
  end)

  test("has finite values, or is wrong usage", function()
    m.each(function(note)
      local range = ("%s:%s:%s%s"):format(pick(NUMBERS), pick(NUMBERS), pick { "", "x" }, pick(NUMBERS))
      local text = pick { "n=" .. range, m.mutated("n=" .. range, SIGNS), "n=" .. soup() }
      local ok, values = read(note(text), pick { { 1 }, { 1 }, { 1, true }, { {} } })
      assert.is_truthy(ok and #values <= 1e6 or not ok and values:find("^status 2: .*%-%-axis"), values)
      for _, value in ipairs(ok and values or {}) do
        assert(units.is_finite(value) or type(value) == "boolean", value)
      end
    end, 3)
  end)
end)

describe("a command line", function()
  local flags, options = require "gpulua.api.flags", require "gpulua.api.options"
  local WORDS = words [[s.lua - -- -e -i -h --out --out=a --device --axis --resume --resume=1 --in_process --= ---x -x
    --n --n=3 --size --tags --tags= --warm --no-warm --no_warm=0 --warm=off --text --set:warm -1 1,2 4KiB a=b a]]
  local DECLARED = {
    { "n", default = 1 },
    { "size", type = "bytes" },
    { "tags", default = { "a" } },
    { "warm", default = true },
    { "text" },
  }
  local function declare(list, given)
    local before = { options.invocation, options.chosen, options.names }
    options.invocation, options.names = { name = "s.lua", words = given }, {}
    local ok, values = m.attempt(gpu.options, list)
    options.invocation, options.chosen, options.names = table.unpack(before, 1, 3)
    return ok, values
  end

  test("gives each value to its flag, in any order and spelling", function()
    m.each(function(note)
      local text, out, n = m.mutated("a b", WORDS):gsub("\0", ""), "x" .. soup():gsub("\0", ""), -any_integer()
      local given = { "s.lua" }
      for _, group in ipairs {
        { "--text=" .. text },
        pick { { "--n", tostring(n) }, { "--n=" .. n } },
        pick { { "--no-warm" }, { "--no_warm" }, { "--warm=No" } },
        pick { { "--out", out }, { "--out=" .. out } },
      } do
        table.insert(given, math.random(2, #given + 1), group)
      end
      local all = { table.remove(given, 1) }
      for _, group in ipairs(given) do
        table.move(group, 1, #group, #all + 1, all)
      end
      note(table.concat(all, " "))
      local line = flags.split(all)
      assert.same({ out }, line.out)
      assert.same({ true, { n = n, text = text, warm = false, tags = { "a" } } }, { declare(DECLARED, line.rest) })
    end)
  end)

  test("is read, or is wrong usage", function()
    m.each(function(note)
      local given = some(function() return math.random(4) > 1 and pick(WORDS) or m.mutated(pick(WORDS), SIGNS) end, 5)
      note(table.concat(given, " "))
      local line, problem = flags.split(given)
      assert.is_true(problem == nil or problem:find("%-") ~= nil)
      for _, list in ipairs { line.rest, given } do
        local ok, values = declare(DECLARED, list)
        assert.is_truthy(ok and math.type(values.n) == "integer" or not ok and values:find("^status 2: "), values)
      end
    end)
  end)

  test("has options whose defaults are of their types, or whose declaration is refused", function()
    local VALUES = { 1, 2.5, "x", "4KiB", true, false, {}, { 1 }, { "a" }, { {} }, 0 / 0, math.huge, print }
    local TYPES = { string = "string", file = "string", integer = "number", bytes = "number", list = "table" }
    m.each(function(note)
      local option = { pick { "a", "a", "no-a", "a-b", "h", 1 }, type = pick(words "string file integer bytes list") }
      for _, key in ipairs(some(words "default default choices min max help type", 2)) do
        option[key] = pick(VALUES)
      end
      local given = pick { {}, { "--a", pick(NUMBERS) }, { "--a", "a,x" } }
      note(require("pl.pretty").write({ option, given }, ""))
      local ok, values = declare({ option, pick { { "b" }, { "a", default = true }, { "no_a" } } }, given)
      local value = ok and option.type and values[option[1]]
      assert.is_true(not value or type(value) == TYPES[option.type] and not tostring(value):find("^function"))
    end)
  end)

  test("has a shard within its bounds, and paths with no placeholder left", function()
    local shard, placeholders = require "gpulua.results.shard", require "gpulua.run.placeholders"
    m.each(function(note)
      local count = any_integer() % 1100000
      local text = note(any_integer() % (count + 2) .. "/" .. count)
      local valid, read = count <= 1e6 and tonumber(text:match("%d+")) < count, shard.read(text)
      assert.equal(valid and text or nil, read and shard.text(read))
      local found, problem = shard.read(note(m.mutated(text, SIGNS)))
      assert.is_truthy(found and found.index >= 0 and found.index < found.count or problem:find("^%-%-shard takes"))

      local parts, filled = some(words "{shard} {device} {host} {job} a/ %1 } {X} é", 5), {}
      local VALUES = { ["{shard}"] = "3", ["{device}"] = "host", ["{host}"] = native.host_name() }
      for i, part in ipairs(parts) do
        filled[i] = VALUES[part] or part
      end
      local line = { out = { note(table.concat(parts)) } }
      assert.equal(line.out[1]:find("{job}") ~= nil, placeholders.check(line) == nil)
      assert.same({ table.concat(filled) }, placeholders.fill(line, { index = 3 }, { id = "host" }).out)
    end)
  end)
end)

describe("a .npy header", function()
  local function any_literal(depth)
    local kind = math.random(depth < 4 and 5 or 3)
    if kind == 1 then
      local number = any_integer()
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

describe("a results file", function()
  local folder = t.folder()
  local ODD = words [=[null true false 0 -1 1e308 -1e308 1e-320 9223372036854775807 -9223372036854775808 0.5 "" "x"
    "\u0000\u001b%" "host" "all" "failed" "median" "%" "B" [] [1] ["x"] [[]] [{}] [null] [false] {} {"a":1} {"":{}}]=]
  local KEYS = words "host uuid task file resumed shard columns metric units median peak verdict intensity timer device"

  local function fixture()
    return t.read(("%s/tests/fixtures/format1/%s.jsonl"):format(t.root, pick(words "whole resumed shard0 merged")))
  end

  -- Still JSON, so that it gets past the reader.
  local function altered(value)
    local keys = require("gpulua.util.check").sorted_keys(value)
    local is_object = value[1] == nil and not getmetatable(value)
    local key = math.random(6) == 1 and is_object and pick(KEYS) or keys[1] and pick(keys)
    if type(value[key]) == "table" and math.random(4) > 1 then
      altered(value[key])
    elseif key then
      value[key] = (math.type(key) or math.random(8) > 1 or nil) and native.from_json("[" .. pick(ODD) .. "]")[1]
    end
  end

  local function command(...)
    local line = require("gpulua.api.flags").split { ... }
    local module = require("gpulua.cli." .. line.target)
    local _, outcome, printed = m.attempt(function() return { module[line.target](line) } end)
    collectgarbage("step")
    assert.is_nil(printed:find("[\0\27]"), printed)
    return type(outcome) == "table" and outcome[1] or type(outcome) == "table" and 0 or 1, printed
  end

  test("gives back the rows that were written", function()
    local records = require "gpulua.results.records"
    local function any_value(depth)
      local kind, made = math.random(depth < 4 and 6 or 4), {}
      for i = 1, kind > 4 and math.random(3) or 0 do
        made[kind == 5 and i or soup()] = any_value(depth + 1)
      end
      return ({ soup(), math.random(0), math.random() * 10.0 ^ math.random(-320, 308), false, made, made })[kind]
    end
    m.each(function(note)
      local row = { sweep = records.text(soup()), device = "host", status = "ok" }
      row.point, row.values = records.named({ p = any_value(1) }, "", true), records.named({ v = any_value(1) }, "")
      local data, text = require("gpulua.results.dataset").new(), records.line("row", row):gsub("\n", pick { "\r", "\r\n", "" })
      assert.is_nil(require("gpulua.results.reader").load(data, t.write(folder .. "/r.jsonl", note(text))))
      assert.same(row, data.last)
    end)
  end)

  test("that was altered is reported, compared, merged and drawn, or refused", function()
    local path, good = folder .. "/r.jsonl", t.root .. "/tests/fixtures/format1/whole.jsonl"
    m.each(function(note)
      local lines, changed = {}, {}
      for line in fixture():gmatch("[^\n]+") do
        lines[#lines + 1] = line
      end
      for i = 1, math.random(6) do
        local at = math.random(#lines)
        local record = native.from_json(lines[at])
        if record and math.random(20) > 1 then
          altered(record)
        end
        lines[at] = record and math.random(20) > 1 and native.json(record) or m.mutated(pick(lines), ODD)
        changed[i] = lines[at]
      end
      note(table.concat(changed, "\n"))
      t.write(path, table.concat(lines, "\n"))
      local status = command("report", path)
      assert.equal(status, (command("report", path, "--out", folder .. "/r.csv", "--out", folder .. "/r.md")))
      command("report", path, good, "--outliers")
      command("compare", good, path)
      command("compare", path, good)
      os.remove(folder .. "/m.jsonl")
      command("merge", path, "--out", folder .. "/m.jsonl")
      assert.equal(0, t.read(folder .. "/m.jsonl") and command("report", folder .. "/m.jsonl") or 0)
      assert.is_true(status == 2 or status == 0 and m.attempt(function()
        local data = require("gpulua.results.result_files").load { path }
        require("gpulua.views.html").render(data, {})
        for _, chart in ipairs(require("gpulua.views.chart").all_of(data, {}, false)) do
          require("gpulua.views.text_plot").draw(chart, 60, 5, false)
        end
        local job = { script = { name = "s.lua", source = "" }, shard = { index = 0, count = 1 } }
        return data.last and require("gpulua.run.run_record").changed_setting(data, job)
      end))
      collectgarbage("incremental", 200)
    end, 3)
  end)
end)

describe("a chart", function()
  test("is drawn of any numbers, or refused", function()
    local FIGURES = { 0, 1, -1, 3, 1e308, -1e308, 5e-324, 1e-300, 1 + 2 ^ -52, math.maxinteger, (1 << 63) - 2, "a" }
    local KEYS = words "median median ci_low ci_high peak bytes intensity flop_rate peak_flop_rate"
    m.each(function(note)
      local rows = some(function(i)
        local values = {}
        for _, key in ipairs(some(KEYS, 12)) do
          values[key] = pick(FIGURES)
        end
        local point = { x = pick(FIGURES) == 0 and i or pick(FIGURES), i = math.random(2) == 1 and i or nil }
        return { sweep = "s", device = "host", status = "ok", point = point, values = values }
      end, pick { 3, 20 })
      note(native.json(rows))
      local ok, problem, printed = m.attempt(gpu.plot, rows, { width = 60, height = 5 })
      assert.is_truthy(ok and printed:find("└") or problem:find("drawn") or problem:find("no rows"), problem)
    end)
  end)
end)

describe("long runs of one character", function()
  -- In quadratic time, each would take many minutes.
  test("are read to their end", function()
    local code = [[
      local units, scan, sources = require "gpulua.util.units", require "gpulua.api.cuda_scan", require "gpulua.util.sources"
      local overrides, syntax, count = require "gpulua.api.overrides", require "gpulua.repl.syntax", 0
      local function axis(text) overrides.set({ n = "1:" .. text .. "::" }, "") overrides.values("n", { 1, "" }) end
      local function path(text) require("gpulua.analysis.audit").warn_of_differences { sources = {}, runs = {
        { record = { script = text .. "/" }, task = {} } } } end
      local readers = {
        [" "] = { units.parse_bytes, units.parse_seconds, require("gpulua.analysis.verdict").read_threshold, scan.kernels,
          function(text) overrides.split { text } end, function(text) sources.loads_code("require" .. text) end,
          function(text) require("gpulua.api.options").read("list", text:sub(1, -2)) end, syntax.tokens,
          require("gpulua.results.shard").read, function(text) require("gpulua.api.npy_header").read("[" .. text) end },
        a = { units.parse_bytes, units.parse_seconds, sources.about, axis, path, syntax.tokens,
          function(text) require("gpulua.results.direction").of({ units = {} }, text .. ".") end,
          require("gpulua.results.direction").of_unit },
        ["/* "] = { scan.kernels }, ["__a__("] = { scan.kernels }, ["_"] = { scan.kernels },
        ["__global__ "] = { scan.kernels }, ["#include<"] = { function(text) scan.headers(text, {}) end },
      }
      for piece, list in pairs(readers) do
        for _, read in ipairs(list) do
          read(piece:rep((1 << 20) // #piece) .. "!")
          count = count + 1
        end
      end
      print(count .. " done")]]
    t.ends(t.shell("timeout -s KILL 120 " .. t.command { "--in-process", "-e", code, device = "host" }), 0, "23 done")
  end)
end)
