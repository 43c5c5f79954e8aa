local t = require "support"
local test = t.tests(it, pending)

local function run(code, words)
  words = words or {}
  words.folder, words.device = words.folder or t.folder(), words.device or "host"
  table.move({ "-e", code, "--out", "r.jsonl" }, 1, 4, #words + 1, words)
  local result = t.run(words)
  result.path = words.folder .. "/r.jsonl"
  return result
end

describe("gpu.emit", function()
  test("writes format 1, in a child or in process", function()
    for _, flag in ipairs { "--overwrite", "--in-process" } do
      local result = run(
        [[require "helper" gpu.kernel { file = "k.cu" }
        gpu.emit("triad", { n = 2^16 }, { median = 4.1e-6 }, { units = { median = "s" } })]],
        { flag, device = t.device.id, folder = t.folder { ["helper.lua"] = "", ["k.cu"] = "__global__ void k() {}" } }
      )
      local records = t.records(t.ends(result, 0).path)
      local head = table.remove(records, 1)
      assert.same(
        { "run", 1, gpu.version, flag, t.device.name, t.device.uuid },
        { head.record, head.format, head.version, head.command[2], head.devices[1].name, head.devices[1].uuid }
      )
      assert.matches("^%d+%-%d+%-%d+T%d+:%d+:%d+Z$", head.start_time)
      assert.same(
        { record = "source", name = "helper", path = "helper.lua", hash = "6c62272e07bb014262b821756295c58d" },
        records[1]
      )
      assert.equal("k.cu", records[2].name)
      assert.same({
        {
          record = "sweep",
          name = "triad",
          axes = { "n" },
          metric = "median",
          better = "lower",
          units = { median = "s" },
        },
        {
          record = "row",
          sweep = "triad",
          point = { n = 65536 },
          device = t.device.id,
          status = "ok",
          values = { median = 4.1e-6 },
        },
        { record = "end", status = 0 },
      }, { table.unpack(records, 3) })
      t.contains(t.read(result.path), '"n":65536}')
    end
  end)

  test("keeps numbers exactly, and text as text", function()
    local result =
      run([[gpu.emit("x", {}, { third = 1 / 3, big = math.maxinteger, whole = 2.0, nan = 0 / 0, inf = math.huge,
      text = 'caf\xE9 "é"\n\27[31m\0', nested = { list = { 1, 2.5 }, yes = true } })]])
    local values = t.records(result.path, "row")[1].values
    assert.same({
      third = 1 / 3,
      big = math.maxinteger,
      whole = 2,
      nan = "<null>",
      inf = "<null>",
      text = 'caf\\xE9 "é"\n\27[31m\0',
      nested = { list = { 1, 2.5 }, yes = true },
    }, values)
    assert.same({ "integer", "float" }, { math.type(values.big), math.type(values.whole) })
    t.contains(result.out, "nested.list", "[1, 2.500]", "\\x0A\\x1B[31m")
  end)

  test("prints a table that names the device", function()
    local result = run([[for _, n in ipairs { 1, 20 } do
      gpu.emit("copy", { n = n, kind = "a" }, { time = n * 1.5e-4, size = n << 20, hidden = 1 },
        { columns = { "time", "size" }, units = { time = "s", size = "B" } })
    end gpu.emit("silent", {}, {}, { quiet = true })]])
    assert.equal(("copy on host (%s)\n"):format(gpu.device("host").name) .. [[
kind                           n        time        size
a                              1    150.0 us   1.000 MiB
a                             20    3.000 ms   20.00 MiB
]], result.out)
  end)

  test("prints the heading once, however wide later rows are, and again for a new column", function()
    local result = run([[gpu.emit("x", { work = "a" }, { n = 1, z = 2 })
      gpu.emit("x", { work = "a name that is far too long" }, { n = 1, z = 2 })
      gpu.emit("x", { work = "b" }, { n = 1 << 40, z = 2 })
      gpu.emit("x", { work = "c" }, { n = 1, z = 2, zz = 3 })]])
    assert.equal([[
work                           n           z
a                              1           2
a name that is far too long    1           2
b                     1099511627776        2
work                           n           z          zz
c                              1           2           3
]], result.out:match("\n(.*)"))
  end)

  test("takes rows from workers, in the order of their iterations", function()
    local rows = t.records(
      run("gpu.parallel_for(1, 20, function(j) gpu.emit('w', { j = j }, {}) end, { workers = 4 })").path,
      "row"
    )
    assert.equal(20, #rows)
    for j, row in ipairs(rows) do
      assert.equal(j, row.point.j)
    end
  end)

  test("refuses a second row of one identity, and keeps the first", function()
    local result = t.ends(
      run("gpu.emit('x', { n = 65536 }, {})\ngpu.emit('x', { n = 2^16 }, {})"),
      1,
      "(command line):2:",
      "already has a row"
    )
    assert.same({ 1, 1 }, { #t.records(result.path, "row"), t.records(result.path, "end")[1].status })
  end)

  test("writes no row for work that faults", function()
    local result = run(
      [[gpu.kernel { source = "__global__ void k() { __trap(); }" }:launch { threads = 1 } gpu.emit("x", {}, {})]],
      { device = t.device.id }
    )
    assert.equal(1, result.status)
    assert.is_nil((t.read(result.path) or ""):find('"row"'))
  end)

  test("refuses what a row cannot hold", function()
    local cycle = {}
    cycle.again = cycle
    t.raises(function() gpu.emit("x", {}, { f = print }) end, "values.f must be")
    t.raises(function() gpu.emit("x", {}, cycle) end, "contains itself")
    t.raises(function() gpu.emit("x", {}, { mixed = { 1, a = 2 } }) end, "values.mixed")
    t.raises(function() gpu.emit("x", { 1 }, {}) end, "point must have names")
    t.raises(function() gpu.emit("x", { n = 0 / 0 }, {}) end, "point.n must be finite")
    t.raises(function() gpu.emit("x", {}) end, "values must be a table")
    t.raises(function() gpu.emit("x", {}, {}, { unit = {} }) end, "did you mean 'units'")
  end)
end)

describe("--out", function()
  test("replaces a file only with --overwrite, and only once the script gets going", function()
    local folder = t.folder { ["r.jsonl"] = "precious" }
    t.ends(run("", { folder = folder }), 2, "already exists", "--overwrite")
    t.ends(run("x = = 1", { "--overwrite", folder = folder }), 1)
    t.ends(run("", { "--overwrite", "--help", folder = folder }), 0)
    t.ends(
      t.run { "experiments/stream.lua", "--sise", "--out", "r.jsonl", "--overwrite", folder = folder, device = "host" },
      2
    )
    assert.equal("precious", t.read(folder .. "/r.jsonl"))
    assert.equal(2, #t.records(run("", { "--overwrite", folder = folder }).path))
  end)

  test("may be repeated", function()
    local result = run("gpu.emit('x', {}, {})", { "--out", "./r.jsonl", "--out=s.jsonl" })
    assert.equal(4, #t.records(result.path))
    assert.equal(t.read(result.path), t.read(result.path:gsub("r%.jsonl$", "s.jsonl")))
  end)

  test("is refused before the script runs when it cannot be written", function()
    for _, path in ipairs { "plain/r.csv", "/proc/r.jsonl", "folder.md" } do
      local folder = t.folder { plain = "", ["folder.md/x"] = "" }
      assert.equal("", t.ends(run("print(1)", { "--out", path, folder = folder }), 2, "cannot write " .. path).out)
      assert.is_nil(t.read(folder .. "/r.jsonl"))
    end
    t.ends(run("", { "--out", "r.xlsx" }), 2, ".jsonl .csv .md")
  end)

  test("makes missing folders", function()
    local result = t.ends(run("gpu.emit('x', {}, {})", { "--out", "a b/c/r.jsonl" }), 0)
    assert.equal(t.read(result.path), t.read(result.path:gsub("r%.jsonl$", "a b/c/r.jsonl")))
  end)

  test("fails the run when the disk is full", function()
    local folder = t.folder()
    t.shell("ln -s /dev/full r.jsonl; ln -s /dev/full r.csv", folder)
    local result = t.ends(run("gpu.emit('x', {}, {})", { "--out", folder .. "/r.csv" }), 1, "r.csv", "No space left")
    assert.same({ 1, 1 }, { #t.records(result.path, "row"), t.records(result.path, "end")[1].status })
    for _, flag in ipairs { "--overwrite", "--in-process" } do
      t.ends(run("gpu.emit('x', {}, {})", { flag, folder = folder }), 1, "cannot write r.jsonl", "No space left")
    end
  end)
end)
