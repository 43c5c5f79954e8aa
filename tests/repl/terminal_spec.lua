local console = require "console"
local t = require "support"
local test = t.tests(it, pending)

local UP, LEFT, CTRL_A, CTRL_C, CTRL_R, CTRL_U = "\27[A", "\27[D", "\1", "\3", "\18", "\21"
local HISTORY = "/.local/state/gpulua/history"

describe("the REPL on a terminal", function()
  test("shows its prompt before the driver is touched", function()
    local repl = console.start { device = "cuda:0", env = { LD_LIBRARY_PATH = t.root .. "/build/tests/broken" } }
    t.contains(repl.greeting, "help()")
    assert.equal("nil\n", repl:ask "io.open('/proc/self/maps'):read('a'):find('libcuda')")
    t.contains(repl:ask "gpu.device()", "gpulua: stdin:1: ")
    assert.equal(0, repl:leave())
    assert.is_true(repl.cooked)
  end)

  test("finds the terminal's description", function()
    assert.matches("^gpulua %d", console.start().greeting)
  end)

  test("edits a line, in any locale", function()
    local repl = console.start { env = { LC_ALL = "C" } }
    assert.equal("124\n", repl:ask("13" .. LEFT .. "2" .. CTRL_A .. "1 + "))
    assert.equal("é\t2\n", repl:ask("junk" .. CTRL_U .. "'é', #'éé\127'"))
  end)

  test("keeps its history between runs, block by block, and searches it", function()
    local first = console.start()
    local second = console.start { folder = first.folder }
    first:ask "6 * 7 -- answer \\n"
    second:ask "'from the second'"
    first:type("for i = 1, 2 do\r"):await(">> ")
    assert.equal("1\n2\n", first:ask "\tprint(i) end")
    assert.equal("1\n2\n", first:ask(UP))
    first:signal(9)
    assert.same({ -9, 0 }, { first:ended(), (second:leave()) })
    local third = console.start { folder = first.folder }
    assert.equal("1\n2\n", third:ask(UP))
    assert.equal("from the second\n", third:ask(UP .. UP))
    assert.equal("42\n", third:ask(CTRL_R .. "answ"))
    assert.equal("rwx------", require("lfs").attributes(first.folder .. HISTORY:match("(.*)/"), "permissions"))
  end)

  test("trims a long history, and works without one", function()
    local folder = t.folder { history = ("'old'\n"):rep(25000) .. "'newest'\n" }
    assert.equal("newest\n", console.start({ env = { GPULUA_HISTORY = folder .. "/history" } }):ask(UP))
    assert.equal(10000, select(2, t.read(folder .. "/history"):gsub("\n", "")))
    local homeless = console.start { env = { HOME = folder .. "/history" } }
    t.contains(homeless:ask "1", "history will not be kept", "GPULUA_HISTORY")
    assert.equal("1\n", homeless:ask(UP))
    local private = console.start { env = { GPULUA_HISTORY = "off" } }
    private:ask "1"
    assert.equal("", t.shell("ls -A", private.folder).out)
  end)

  test("takes a paste as text, runs it statement by statement, and stops at an error", function()
    local repl = console.start()
    assert.equal("A\tB\n2\n", repl:paste "local s = ('a\tb')\n\t:upper()\ns\nfor _ = 1, 1\ndo s = 2 end\n-- so\ns\n")
    assert.equal("3\n", repl:ask "\27[200~#[[a\r\nb]]\27[201~")
    assert.equal("1\ngpulua: stdin:2: two\n", repl:paste "1\nerror('two')\n3")
    assert.equal("3000\n", repl:paste("local t = {\n" .. ("  'item',\n"):rep(3000) .. "}\n#t"))
    assert.equal("{ 2 }\n", repl:paste "#!/usr/bin/env gpulua\nlocal n = 2\n{ n }")
    assert.equal("6\n{}\nx\ny\n", repl:paste "n = 2\n(n + 1) * 2\n{}\n'x'\nprint\n'y'")
    assert.equal("1\n", repl:paste "if n == 3 then return end\n1\nif n == 2 then return end\n2")
    assert.equal("early\n", repl:paste "do return 'early' end\nos.exit(9)")
    assert.equal(0, repl:type("\27[200~1\rexit\ros.exit(9)\27[201~\r"):ended())
  end)

  test("completes globals, locals, fields, methods, keys and files", function()
    local repl = console.start { folder = t.folder { ["mine/first.cu"] = "" } }
    repl:ask "local buffers, text = { gpu.alloc('f32', 4):fill(2), deep = { ['a b'] = 5 } }, 'x'"
    assert.equal("16\n", repl:ask "buff\t[1].by\t")
    assert.equal("{ 2.0 }\n", repl:ask "buffers[1]:sl\t(0, 1):get()")
    assert.equal("host\n", repl:ask "buffers[1].cont\t.dev\t.ki\t")
    assert.equal("5\tX\n", repl:ask "buffers.d\t['a\t'], text:upp\t()")
    assert.equal("1\n", repl:ask "gpu.device().sm_\t // tonum\t(gpu.device().sm_count)")
    assert.equal("mine/first.cu\tkernels/saxpy.cu\n", repl:ask "'mi\t\t', 'ker\tsa\t'")
    assert.equal("~/mine/first.cu\thost\n", repl:ask "'~/mi\t\t', gpu.device('host').ki\t")
    t.contains(repl:ask "help(buffers[1].sli\t)", "Buffer:slice(")
    t.contains(repl:type("gpu.co\t"):await("counters"), "compare", "context")
    repl:type(CTRL_U)
    repl:ask "local trap = setmetatable({}, { __index = function() os.exit(9) end })"
    assert.equal("1\n", repl:ask("trap.x.y\t" .. CTRL_U .. "1"))
  end)

  test("completes the names of host events", function()
    assert.equal("perf::PAGE-FAULTS\n", console.start():ask "gpu.counters({ 'perf::PAGE-F\t' }).events[1]")
  end, t.can_count("perf::PAGE-FAULTS"), "a PAPI that counts")

  test("completes the names of GPU metrics, in either spelling", function()
    local repl = console.start { device = t.device.id }
    assert.equal("sm__cycles_elapsed.sum\n", repl:ask "({ counters = { 'sm__cycles_elap\t' } }).counters[1]")
    assert.equal("cuda:::lts__cycles_elapsed.sum\n", repl:ask "'cuda:::lts__cycles_elap\t'")
    assert.equal("sm__cycles_elapsed.sum.per_second\n", repl:ask "'sm__cycles_elapsed.sum.per_s\t'")
  end, t.on_gpu, "a GPU")

  test("colours a plot, unless asked not to", function()
    local code = "gpu.plot(gpu.sweep { name = 's', quiet = true, axes = { { n = { 1, 2 } } }, "
      .. "run = function(p) return { v = p.n } end })"
    t.contains(console.start():ask(code), "\27[34m●")
    assert.is_nil(console.start({ env = { NO_COLOR = "1" } }):ask(code):find("\27%[%d+m"))
  end)
end)

describe("Ctrl-C in the REPL", function()
  test("drops the input, and leaves it in the history", function()
    local repl = console.start()
    repl:type("if true then\r"):await(">> ")
    repl:type("print('partial"):await("partial")
    repl:type(CTRL_C):prompt()
    assert.equal("2\n", repl:ask "2")
    assert.equal("if true then\n2\n", t.read(repl.folder .. HISTORY))
  end)

  test("drops the input when it comes while the editor is busy with earlier keys", function()
    local repl = console.start()
    for _ = 1, 5 do
      repl:type("'busy" .. ("x"):rep(3000)):await("busy")
      repl:type(CTRL_C):prompt()
      assert.equal("2\n", repl:ask "1 + 1")
    end
  end)

  test("stops any kind of work again and again, and leaves everything usable #slow", function()
    local repl = console.start { device = t.device.id }
    repl:paste(([[
      local runs, kept = gpu.alloc("i32", 1):fill(0), gpu.alloc("i32", 9):fill(7)
      local busy = gpu.kernel { source = %q, name = "busy" }
      local run = busy:bind({ grid = 1, block = 1 }, runs, 1e-4)
      local events = { "perf::PAGE-FAULTS", "dram_read_bytes", "lts__t_sector_hit_rate.pct" }
      local session = gpu.counters(events, { optional = true })
      local function forever(work) work() print("under" .. " way") for _ = 1, 1e10 do pcall(work) end end
      local function counted()
        runs:fill(0)
        session:count(run, { reset = false })
        return runs:at(0) == session.passes
      end
    ]]):format(t.SPIN))
    for _, work in ipairs {
      "",
      "run() gpu.sync()",
      "gpu.measure(run, { samples = 50 })",
      "gpu.measure(function() run() end, { timer = 'kernel', samples = 50 })",
      "session:count(run)",
      "gpu.parallel_for(1, 8, function() local s <close> = gpu.stream() run(s) s:sync() end, { workers = 4 })",
      "gpu.kernel { source = '__global__ void k() {} // ' .. gpu.now() }:close()",
    } do
      repl:type(("forever(function() %s end)\r"):format(work)):await("under way")
      t.contains(repl:type(CTRL_C):prompt(), "gpulua: interrupted")
      assert.equal("7\ttrue\ttrue\n", repl:ask "kept:at(8), counted(), gpu.measure(run).median > 9e-5", work)
    end
    assert.equal("rested\n", repl:ask "os.execute('sleep 2.5') and 'rested'") -- a script gets only two seconds
    assert.equal(0, repl:leave())
  end)

  test("stops commands, printing and an error's __tostring, and says how to leave a call that goes on #slow", function()
    local repl = console.start()
    for _, code in ipairs {
      "for _ = 1, 9 do os.execute('echo $((6 * 7))!; for i in $(seq 300); do sleep 0.1; done') end",
      "local line = 42 .. ('!'):rep(100) for _ = 1, 1e9 do print(line) end",
      "print(42 .. '!') for _ = 1, 1e4 do io.popen('sleep 0.2'):close() end",
      "error(setmetatable({}, { __tostring = function() print(42 .. '!') for _ = 1, 1e11 do end end }))",
    } do
      repl:type(code .. "\r"):await("42!")
      t.contains(repl:type(CTRL_C):prompt(), "gpulua: interrupted")
    end
    assert.equal(0, repl:leave())
    repl = console.start()
    repl:type("print(42 .. '!') or ('a'):rep(1e4):find('.-.-.-.-b')\r"):await("42!")
    repl:await_work():type(CTRL_C):await_work():type(CTRL_C):await("Ctrl-\\ ends the process")
  end)

  test("keeps the rows of a sweep, and lets it run again", function()
    local repl = console.start()
    repl:ask "local function sweep(stuck) return gpu.sweep { name = 's', axes = { { n = { 1, 2, 3 } } }, run = \z
      function(p) if p.n == stuck then print('stuck') for _ = 1, 1e11 do end end return { v = p.n } end } end"
    repl:type("sweep(3)\r"):await("stuck")
    t.contains(repl:type(CTRL_C):prompt(), "interrupted", "2 of them, are in _")
    assert.equal("2\n", repl:ask "#_")
    assert.matches("\n3\n$", repl:ask "#sweep()")
  end)
end)

describe("the end of the REPL", function()
  test("comes with SIGTERM, at the prompt or during work", function()
    for _, code in ipairs { "", "print('busy' .. '!') for _ = 1, 1e11 do end\r" } do
      local repl = console.start()
      repl:type(code):await(code == "" and "" or "busy!")
      repl:signal(15)
      assert.same({ 143, true }, { repl:ended(), repl.cooked })
    end
  end)

  local WILD = [[gpu.kernel { source = "__global__ void wild(size_t at) { *(volatile int *)at = 1; }" }]]
    .. ":launch({ grid = 1, block = 1 }, 16)"

  test("by a host kernel's crash is explained, and leaves the terminal and the history whole", function()
    local repl = console.start()
    local status, said = repl:type(WILD .. "\r"):ended()
    assert.same({ 1, true }, { status, repl.cooked })
    t.contains(said, "a restart is needed", "bad address", "history is kept")
    assert.equal(WILD .. "\n", t.read(repl.folder .. HISTORY))
  end)

  test("is asked for after a fault on the GPU", function()
    local repl = console.start { device = t.device.id }
    repl:ask "local kept, buffer = 41, gpu.alloc('u8', 1)"
    t.contains(repl:ask(WILD .. " gpu.sync()"), "a restart is needed", "illegal", "history is kept")
    assert.equal("42\n", repl:ask "kept + 1")
    t.contains(repl:ask "buffer", "its elements cannot be read")
    repl:leave()
    t.contains(t.read(repl.folder .. HISTORY), WILD)
    assert.equal("3\n", console.start({ device = t.device.id }):ask "gpu.alloc('u8', 1):fill(3):at(0)")
  end, t.on_gpu, "a GPU")
end)
