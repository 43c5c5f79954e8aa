local console = require "console"
local t = require "support"
local test = t.tests(it, pending)
local output, piped = console.output, console.piped

describe("the REPL's top level", function()
  test("prints expressions, and keeps the last value in _", function()
    assert.equal(
      "3\n6\n1\tnil\ta\nnil\nx\n1\n5\n7\n",
      output "1 + 2\n_ * 2\n1, nil, 'a'\nnothing\nprint('x')\nmath.abs(-9);\n8;\n_\n=5\nlocal a = 3; a + 4"
    )
  end)

  test("keeps locals as the variables that a script would have", function()
    assert.equal(
      "2\n11\n11\tnew\n120\nnil\tnil\n",
      output [[
        local count = 1
        local function add(n) count = count + n return count end
        add(1)
        count = 10
        add(1)
        local count = "new"
        add(0), count
        local function factorial(n) return n == 0 and 1 or n * factorial(n - 1) end
        factorial(5)
        do local inner = 1 end
        inner, rawget(_G, "count")]]
    )
  end)

  test("finds where a local statement ends, whatever is in it", function()
    for code, value in pairs {
      ["local a, b = 1, 2 a = a + b"] = "3",
      ["local a = 1 -- local b = 2"] = "1",
      ["local a = 'local b = \\' end' .. [==[ ]] do ]==]"] = "local b = ' end ]] do ",
      ["local a = 1e+1 + 0x1p-1 + 0xe-1 local b"] = "23.5",
      ["local a = (function() local b = 4; return b end)() and not nil"] = "true",
      ["local a <const>, b <const> = 5, 6"] = "5",
      ["local a local b = 1 a = b"] = "1",
      ["local a = #{ 1, 2; 3 } if a then local b = 0 end"] = "3",
      ["local a = 0 repeat local b = a a = a + 1 until b == 2"] = "3",
      ["local a = 0 ::again:: a = a + 1 if a < 4 then goto again end"] = "4",
      ["local a = --[[ x\n ]] {\n 8,\n\n}\na = a[1]"] = "8",
      ["local a = 1 +\n 2"] = "3",
      ["local a = 'x\\z\n  y'"] = "xy",
    } do
      assert.equal(value .. "\n", output(code .. "\na"), code)
    end
  end)

  test("keeps a local _ENV", function()
    assert.equal("5\tnil\n", output "local _ENV = { a = 5 }\na, print")
  end)

  test("takes more locals than one function may have", function()
    local lines = {}
    for i = 1, 300 do
      lines[i] = ("local v%d = %d"):format(i, i)
    end
    assert.equal("301\n", output(table.concat(lines, "\n") .. "\nv1 + v300"))
  end)

  test("holds <const>, and closes <close> variables on leaving, the last first", function()
    local result = piped [[
      local function noisy(name) return setmetatable({}, { __close = function() print(name) end }) end
      local first <close>, limit <const> = noisy("first"), 3
      local second <close> = noisy("second")
      local stream <close> = gpu.stream()
      local wrong <close> = 5
      limit = 4
      collectgarbage();
      limit, stream:done()]]
    assert.equal("3\ttrue\nsecond\nfirst\n", result.out)
    t.ends(result, 0)
    t.contains(result.err, "stdin:1: variable 'wrong' got a non-closable value", "assign to const variable 'limit'")
  end)

  test("releases a buffer whose name has been used again", function()
    local lines = ("local a <close>, b = gpu.alloc('u8', 8), 1\n"):rep(5)
    assert.equal("1\n", output(lines .. "collectgarbage();\ncollectgarbage();\n#gpu.handles()"))
  end)

  test("gives parallel_for its locals, and reports a write to one", function()
    local result = piped(
      [[
      local sums, step = gpu.alloc("i32", 4), 10
      gpu.parallel_for(0, 3, function(j) sums:slice(j, 1):fill(j * step) return j end)
      sums:get()
      gpu.parallel_for(0, 3, function() step = 0 end)]],
      { "-i", device = t.device.id }
    )
    assert.equal("{ 0, 1, 2, 3 }\n{ 0, 10, 20, 30 }\n", result.out)
    t.contains(result.err, "'step'")
  end)

  test("goes on after errors, with the locals from before them", function()
    local result =
      piped "local a = 1 error('one') local b = 2\nx = = 1\nerror({})\ngpu.alloc('f33', 1)\na, b\nif a then"
    assert.same({ 0, "1\tnil\n" }, { result.status, result.out })
    t.contains(result.err, "stdin:1: one\n", "unexpected symbol near '='", "error: {}")
    t.contains(result.err, "stdin:1: unknown", "near <eof>")
    assert.is_nil(result.err:find("traceback"))
    result = piped "local function f()\nerror('deep')\nend\nf() f()"
    t.contains(result.err, "stdin:2: in upvalue 'f'", "1: in main chunk")
    assert.matches("xx%.%.%. %(980009 more bytes%)\n$", piped("error(('x'):rep(1e6))").err)
  end)

  test("works after assignments to Lua's own globals, and so does a script", function()
    local code = [[local gpu, G, rawset = gpu, _G, rawset package.path = ""
      for name in pairs(G) do rawset(G, name, 1) end
      local a, opt = gpu.alloc("i32", 2):fill(7), gpu.options { { "size", default = 3 } }
      local function timed() return gpu.measure(function() a:fill(7) end, { samples = 5 }) end
      local rows = gpu.sweep { name = "s", axes = { { n = { 1, 2 } } }, run = timed, quiet = true }
      gpu.parallel_for(1, 2, function(j) gpu.emit("e", { j = j }, { twice = type + j + opt.size }) end)
      gpu.plot(rows)
    ]]
    t.contains(output(code .. "{ a:get(), type }\nrows[1].values"), "●", "{ { 7, 7 }, 1 }", "median")
    local result = t.ends(t.script(code), 0, "●")
    assert.same({ 5, 6 }, { result.rows[3].values.twice, result.rows[4].values.twice })
  end)

  local SWEEP = "gpu.sweep { name = 's', axes = { { n = { 1, 2, 3 } } }, metric = 'v', %s run = function(p) %s end }\n"

  test("runs a sweep, gpu.emit and gpu.options again, and judges rows by their own sweep", function()
    local out = output(
      ("local low = " .. SWEEP):format("quiet = true, better = 'lower',", "return { v = p.n }")
        .. ("local high = " .. SWEEP):format("quiet = true, better = 'higher',", "return { v = p.n }")
        .. "gpu.best(low).point.n, gpu.best(high).point.n\n"
        .. ("gpu.emit('e', {}, { x = 1 })\ngpu.options({ { 'size', default = 64 } }).size\n"):rep(2)
    )
    assert.matches("^1\t3\ne on host[^\n]*\n +x\n +1\n64\ne on host[^\n]*\n +x\n +1\n64\n$", out)
  end)

  test("writes rows to --out, each point once", function()
    local folder, sweep = t.folder(), SWEEP:format("", "return { v = p.n }")
    local words = { "-i", "--out", "r.jsonl", "--out", "r.csv", folder = folder }
    local result = piped(sweep .. sweep .. "io.open('r.csv'):read('a')", words)
    t.contains(result.err, "already has a row", "under another name")
    assert.matches("s,host,.*3", result.out)
    assert.same({ 1, 2, 3 }, t.column(t.records(folder .. "/r.jsonl", "row"), "values.v"))
    t.ends(t.run { "report", "r.jsonl", folder = folder }, 0, "complete, status 0")
  end)

  test("follows a script with -i, with its locals, its flags and its folder", function()
    local folder = t.folder {
      ["in/near.lua"] = "return 'near'",
      ["in/s.lua"] = [[#!/usr/bin/env gpulua
        local opt = gpu.options { { "size", default = 1 } }
        local stream <close> = gpu.stream()
        local rows = ]] .. SWEEP:format("quiet = true,", "return { v = p.n }") .. "error('late')",
    }
    local result = piped(
      "opt.size, #rows, stream:done(), (require 'near')\n#" .. SWEEP:format("quiet = true,", "return { v = 0 }"),
      { "-i", "in/s.lua", "--size", "7", "--axis", "n=5", folder = folder }
    )
    assert.same({ 0, "7\t1\ttrue\tnear\n3\n" }, { result.status, result.out })
    t.contains(result.err, "in/s.lua:5: late")
    t.ends(t.run { "in/s.lua", "-i", folder = folder }, 2, "put -i before the script")
    t.ends(t.run { "in/near.lua", "-i", folder = folder }, 2, "put -i before the script")
    assert.equal("4\n", output("a * 2", { "-e", "local a = 2", "-i" }))
  end)

  test("ends at exit, and with the status of os.exit", function()
    assert.equal("1\n", output "1\nexit\n2")
    assert.equal("5\n2\n", output "local exit = 5\nexit\n2")
    assert.equal(3, piped("os.exit(3)\nprint('after')").status)
  end)
end)

describe("piped input", function()
  test("is one script without -i, as in lua", function()
    assert.equal("3\n", output("\xEF\xBB\xBF#!/bin/gpulua\r\nlocal a = 1\r\n  + 2\r\nprint(a)", {}))
    assert.equal("x\ty\n", output("print(...)", { "-", "x", "y" }))
    assert.equal("", output("", {}))
    t.ends(piped("print(1)\nerror('two')", {}), 1, "stdin:2: two")
    t.ends(piped("1 + 1", {}), 1, "stdin:1: unexpected symbol")
  end)

  test("may have a byte-order mark and CRLF with -i too, and leaves no history", function()
    local folder = t.folder()
    assert.equal("3\n", output("\xEF\xBB\xBFlocal a = [[x\r\ny]]\r\n#a\r\n", { "-i", env = { HOME = folder } }))
    assert.equal("", t.shell("ls -A", folder).out)
  end)
end)
