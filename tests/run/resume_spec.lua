local t = require "support"
local test = t.tests(it, pending)

-- Ctrl-C comes at the point that the file `stop` names.
local CODE = [[
local opt = gpu.options { { "size", default = 4 } }
require "helper"
local inline = io.open("inline.txt"):read("a")
gpu.kernel { source = inline }
local function log(text) local file <close> = io.open("log", "a") file:write(text, " ") end
gpu.emit("setup", {}, { at = gpu.now() })
local rows = gpu.sweep { name = "s", axes = { { i = gpu.range(1, 5) } }, run = function(p)
  log(p.i)
  if p.i == 1 then gpu.kernel { file = "k.cu" } end
  if os.remove("stop" .. p.i) then io.popen("kill -INT $PPID"):close() for _ = 1, 1e11 do end end
  assert(p.i ~= 2 or not io.open("fail"), "broken")
  return { median = p.i }
end }
print("rows", #rows, rows[1].values.median)]]

local function interrupted(more)
  local files = {
    ["helper.lua"] = "",
    ["k.cu"] = '#include "k.h"\n__global__ void k() {}',
    ["k.h"] = "",
    ["inline.txt"] = "__global__ void k() {}",
    stop4 = "",
  }
  files[more or "other"] = ""
  local result = t.ends(t.script(CODE, { "--resume", "--size", "1024", folder = t.folder(files) }), 130)
  assert.same({ 1, 2, 3 }, t.column({ table.unpack(result.rows, 2) }, "point.i"))
  return result.folder
end

local function resume(folder, ...) return t.script(CODE, { "--resume", "--size=2^10", folder = folder, ... }) end

local function edit(path, old, new) t.write(path, (t.read(path):gsub(old, new))) end

local function completes(folder, ...)
  local result = t.ends(resume(folder, ...), 0, "rows\t5\t1")
  assert.same({ 1, 2, 3, 4, 5 }, t.column({ table.unpack(result.rows, 2) }, "point.i"))
  return result
end

describe("--resume", function()
  test("runs only what is missing, and shows and writes all rows", function()
    local folder = interrupted()
    local before = t.read(folder .. "/r.jsonl")
    local result = completes(folder, "--out", "r.csv", "--timeout", "60")
    assert.equal("1 2 3 4 4 5 ", t.read(folder .. "/log"))
    assert.equal(before, t.read(folder .. "/r.jsonl"):sub(1, #before))
    assert.equal(5, select(2, result.out:gsub("\n%d ", "")))
    assert.equal(6, select(2, t.read(folder .. "/r.csv"):gsub(",ok,", "")))
    completes(folder, "--in-process")
    assert.equal("1 2 3 4 4 5 ", t.read(folder .. "/log"))
    t.ends(t.run { "compare", "r.jsonl", "r.jsonl", folder = folder }, 0, "5 same")
  end)

  test("runs the point again whose command Ctrl-C ended", function()
    -- os.execute makes the script's own process ignore the signal.
    local code = [[gpu.sweep { name = "s", axes = { { i = { 1, 2 } } }, run = function(p)
      assert(p.i == 1 or io.open("once") or os.execute("touch once; kill -INT $(cut -d' ' -f4 /proc/$PPID/stat) $$"))
      return {} end }]]
    local result = t.ends(t.script(code), 130)
    assert.same({ "ok" }, t.column(result.rows, "status"))
    assert.same({ "ok", "ok" }, t.column(t.script(code, { "--resume", folder = result.folder }).rows, "status"))
  end)

  test("leaves a failed row failed", function()
    local folder = interrupted("fail")
    os.remove(folder .. "/fail")
    assert.equal("failed", t.ends(resume(folder), 1, "broken").rows[3].status)
    assert.equal("1 2 3 4 4 5 ", t.read(folder .. "/log"))
  end)

  test("runs a point again whose line was deleted", function()
    local folder = interrupted("fail")
    os.remove(folder .. "/fail")
    edit(folder .. "/r.jsonl", '[^\n]*"failed"[^\n]*\n', "")
    t.ends(resume(folder), 0, "rows\t5")
    assert.equal("1 2 3 4 2 4 5 ", t.read(folder .. "/log"))
  end)

  test("takes a file that was cut at any byte", function()
    local folder = interrupted()
    local whole = t.read(folder .. "/r.jsonl")
    local last = whole:find('\n{"record":"end"')
    for _, size in ipairs { 0, 5, 200, last - 30, last - 1, last, last + 9 } do
      t.write(folder .. "/r.jsonl", whole:sub(1, size))
      t.write(folder .. "/log", "")
      completes(folder)
      assert.equal(size <= 200 and "1 2 3 4 5 " or size < last - 1 and "3 4 5 " or "4 5 ", t.read(folder .. "/log"))
    end
  end)

  test("takes a file that an editor has saved", function()
    local folder = interrupted()
    t.write(folder .. "/r.jsonl", "\xEF\xBB\xBF" .. t.read(folder .. "/r.jsonl"):gsub("\n", "\r\n\r\n"))
    t.ends(resume(folder), 0, "rows\t5\t1")
    assert.equal("1 2 3 4 4 5 ", t.read(folder .. "/log"))
  end)

  test("says what has changed, and then leaves the file alone", function()
    local folder = interrupted()
    local path = folder .. "/r.jsonl"
    local function refuses(message, code, ...)
      local before = t.read(path)
      t.ends(t.script(code, { "--resume", "--size", "1024", folder = folder, ... }), 2, message)
      assert.same({ before, "1 2 3 4 " }, { t.read(path), t.read(folder .. "/log") })
    end
    refuses("the script s.lua has changed", CODE .. " ")
    refuses("the option --size was 1024, and is now 8", CODE, "--size", "8")
    refuses('--axis i was not given, and is now "1:9"', CODE, "--axis", "i=1:9")
    refuses("--counters was not given", CODE, "--counters", "dram__bytes_read.sum")
    for _, name in ipairs { "k.cu", "k.h", "helper.lua", "inline.txt" } do
      local text = t.read(folder .. "/" .. name)
      t.write(folder .. "/" .. name, text .. "\n")
      refuses(name .. " has changed", CODE)
      t.write(folder .. "/" .. name, text)
    end
    edit(path, '"id":"host","name":"[^"]*"', '"id":"host","name":"Abacus"')
    refuses('the device model was "Abacus"', CODE)
    t.write(path, t.read(path):gsub('"i":2}', '"i":2', 1))
    refuses("r.jsonl:12: it is damaged", CODE)
    t.write(path, "my notes")
    refuses("r.jsonl:1: it is damaged", CODE)
  end)

  test("sees a change in code that a point or a worker loads", function()
    for name, load in pairs {
      ["m.lua"] = "prepare = function() require 'm' end, run = function() return {} end",
      ["d.lua"] = "run = function() dofile 'd.lua' return {} end",
      ["k.cu"] = "run = function() return { size = #io.open('k.cu'):read('a') } end",
    } do
      local code = ("gpu.sweep { name = 's', %s }"):format(load)
      local folder = t.ends(t.script(code, { folder = t.folder { [name] = "" } }), 0).folder
      t.ends(t.script(code, { "--resume", folder = folder }), 0)
      t.write(folder .. "/" .. name, " ")
      t.ends(t.script(code, { "--resume", folder = folder }), 2, name .. " has changed")
    end
  end)

  test("sees a change between two sweeps that both lack rows, and in the axes", function()
    local code = [[local function sweep(name, n)
        gpu.sweep { name = name, axes = { { i = { n, n + 1 } } }, run = function() return {} end }
      end
      sweep("a", #io.popen("cat size"):read("a"))
      gpu.kernel { source = "__global__ void k() {}" .. io.popen("cat more"):read("a") }
      sweep("b", 0)]]
    local folder = t.script(code, { folder = t.folder { size = "", more = "" } }).folder
    edit(folder .. "/r.jsonl", '[^\n]*"i":1}[^\n]*\n', "")
    t.write(folder .. "/more", " ")
    for _ = 1, 2 do
      t.ends(t.script(code, { "--resume", folder = folder }), 2, "the source of a kernel has changed")
    end
    t.write(folder .. "/size", "12345")
    t.ends(t.script(code, { "--resume", folder = folder }), 2, "the axes of 'a' have changed")
  end)

  test("takes the same model under another number, and no other device's rows", function()
    local code = [[gpu.emit("e", {}, {})
      gpu.sweep { name = "s", device = "host", run = function() print("ran") return {} end }]]
    local folder = t.script(code).folder
    local path = folder .. "/r.jsonl"
    local whole = t.read(path)
    t.write(path, (whole:gsub(':"host"', ':"cuda:7"')))
    local result = t.ends(t.script(code, { "--resume", folder = folder }), 0)
    assert.same({ 2 }, { #result.rows, (result.out:find("ran")) })
    t.write(path, (whole:gsub('"host"([^\n]*"sweep":"s")', '"cuda:7"%1')))
    assert.equal(3, #t.ends(t.script(code, { "--resume", folder = folder }), 0, "ran").rows)
  end)

  test("goes by the arguments of a script that declares no options", function()
    local folder = t.script("gpu.emit('x', {}, { word = ... })", { "a" }).folder
    t.ends(t.script("gpu.emit('x', {}, { word = ... })", { "b", "--resume", folder = folder }), 2, '["a"]', '["b"]')
  end)

  test("sees a changed option in a run that makes no row", function()
    local code = "if gpu.options { { 'n', default = 1 } }.n == 1 then gpu.emit('x', {}, {}) end"
    t.ends(t.script(code, { "--n", 2, "--resume", folder = t.script(code).folder }), 2, "--n was 1, and is now 2")
  end)

  test("needs one .jsonl, and no --overwrite", function()
    t.ends(t.script("", { "--resume", "--out", "r.csv", out = false }), 2, "--resume needs one")
    t.ends(t.script("", { "--resume", "--out", "s.jsonl" }), 2, "--resume needs one")
    t.ends(t.script("", { "--resume", "--overwrite" }), 2, "give one of them")
  end)

  test("is refused while another run writes the file", function()
    for _, words in ipairs { { "s.lua", "--resume" }, { "report", "old.jsonl", "--overwrite" } } do
      local code = ("gpu.emit('x', {}, {}) assert(not os.execute(%q))"):format(t.command(words) .. " --out r.jsonl")
      local result = t.script(code, { folder = t.folder { ["old.jsonl"] = t.results {} } })
      t.contains(t.ends(result, 0).err, "another gpulua is writing r.jsonl")
      assert.equal(1, #result.rows)
    end
  end)

  test("goes on after the disk was full", function()
    local code = [[gpu.sweep { name = "s", axes = { { i = gpu.range(1, 200) } }, quiet = true,
      run = function() return {} end }]]
    local folder = t.folder { ["s.lua"] = code }
    local full = t.shell("ulimit -f 8; " .. t.command { "s.lua", "--out", "r.jsonl", device = "host" }, folder)
    t.ends(full, 1, "cannot write r.jsonl", "too large")
    assert.same(gpu.range(1, 200), t.column(t.ends(t.script(code, { "--resume", folder = folder }), 0).rows, "point.i"))
  end)

  test("loses and repeats no row over 20 kills #slow", function()
    local code = [[gpu.sweep { name = "s", axes = { { i = gpu.range(1, 400) } }, run = function(p)
      io.open("running", "w"):close()
      local ends = gpu.now() + (p.i == 400 and os.getenv("AWAIT_KILL") and 60 or 0.004) -- however late the kill is
      repeat until gpu.now() > ends
      return { at = gpu.now(), filler = ("x"):rep(5000) }
    end, columns = { "at" } }]]
    local folder, kept = t.folder { ["s.lua"] = code }, ""
    local command = t.command { "s.lua", "--out", "r.jsonl", "--resume", device = t.device.id }
    command = "AWAIT_KILL=1 " .. command
    math.randomseed(4)
    for _ = 1, 20 do
      local killed = t.shell(
        ([[rm -f running; %s & for i in $(seq 3000); do [ -e running ] && break; sleep 0.005; done
          sleep %.3f; kill -9 $!; wait $!]]):format(command, 0.04 * math.random()),
        folder
      )
      local now = t.read(folder .. "/r.jsonl")
      assert.same({ 137, kept }, { killed.status, now:sub(1, #kept) })
      kept = now:match("^.*\n") or ""
      kept = kept:find('"row"') and kept or ""
      for shown in killed.out:gmatch("\n *(%d+) ") do
        assert.is_truthy(kept:find(('"point":{"i":%d}'):format(shown), 1, true))
      end
    end
    local result = t.ends(t.script(code, { "--resume", folder = folder, device = t.device.id }), 0)
    assert.same(gpu.range(1, 400), t.column(result.rows, "point.i"))
    assert.equal(kept, t.read(folder .. "/r.jsonl"):sub(1, #kept))
  end)
end)
