-- Which files a run or a command may replace, and what it leaves when it fails.
local lfs = require "lfs"
local t = require "support"
local test = t.tests(it, pending)

local SWEEP = [[local rows = gpu.sweep { name = "s,\n\"", axes = { { i = gpu.range(1, 8) } }, metric = "v",
  better = "lower", run = function(p) return { v = p.i * (tonumber(os.getenv("SCALE")) or 1) } end }]]
local has_gnuplot = t.shell("command -v gnuplot").status == 0

local function run(folder, words)
  words.folder, words.device = folder, "host"
  return t.run(words)
end

local function listed(folder)
  return (t.shell("find . -type f | LC_ALL=C sort", folder).out:gsub("%./", ""):gsub("\n", " "))
end

local function snapshot(folder) return t.shell("find . -type f | sort | xargs cksum", folder).out end

describe("a file that gpulua did not write", function()
  local FOREIGN = {
    ["README.md"] = "# My notes\n",
    ["notes.md"] = "## Results\n\n| device | status | reason |\n|---|---|---|\n| a | b | c |\n",
    ["data.csv"] = "sweep,device,status,reason,my notes\ns,host,ok,,slow\n",
    ["logo.svg"] = '<?xml version="1.0"?>\n<svg viewBox="0 0 900 480"></svg>\n',
    ["photo.png"] = "\x89PNG\r\n\26\n" .. ("\0"):rep(100),
    ["index.html"] = '<!DOCTYPE html>\n<html lang="en">\n<head>\n<title>Mine</title>',
    ["torch.json"] = '{"traceEvents":[]}',
    ["tau/profile.0.0.3"] = "1 templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls # <x/>\n",
    ["mine.dot"] = "digraph {\n  a -> b;\n}\n",
    ["r.jsonl"] = t.results({ { { i = 1 }, { median = 1 } }, { { i = 2 }, { median = 2 } } }),
    ["s.lua"] = SWEEP,
  }
  local PLOT = SWEEP .. " gpu.plot(rows, '%s')"

  local function needs_overwrite(words, status, name)
    local folder = t.folder(FOREIGN)
    local before = snapshot(folder)
    t.ends(run(folder, words), status, name .. " exists, and is not", "--overwrite")
    assert.equal(before, snapshot(folder))
    table.insert(words, "--overwrite")
    t.ends(run(folder, words), 0)
    assert.not_equal(FOREIGN[name], t.read(folder .. "/" .. name))
  end

  test("is replaced only with --overwrite, by a run, a command or a function", function()
    for _, name in ipairs { "README.md", "notes.md", "data.csv" } do
      for _, words in ipairs { { "s.lua" }, { "report", "r.jsonl" }, { "merge", "r.jsonl" } } do
        needs_overwrite(table.move({ "--out", name }, 1, 2, #words + 1, words), 2, name)
      end
    end
    needs_overwrite({ "s.lua", "--trace", "torch.json" }, 2, "torch.json")
    needs_overwrite({ "s.lua", "--tau", "tau" }, 2, "tau/profile.0.0.3")
    needs_overwrite({ "-e", "gpu.alloc('u8', 1):save_npy('README.md')" }, 1, "README.md")
    needs_overwrite({ "-e", "gpu.parallel_for(1, 1, function() gpu.alloc('u8', 1):save_npy('s.lua') end)" }, 1, "s.lua")
    needs_overwrite({ "-e", "gpu.tasks():dot('mine.dot')" }, 1, "mine.dot")
  end)

  test("is replaced by a picture only with --overwrite #slow", function()
    for _, name in ipairs { "logo.svg", "photo.png", "index.html" } do
      needs_overwrite({ "report", "r.jsonl", "--out", name }, 2, name)
    end
    needs_overwrite({ "-e", PLOT:format("logo.svg") }, 1, "logo.svg")
    needs_overwrite({ "-e", PLOT:format("photo.png") }, 1, "photo.png")
  end, has_gnuplot, "gnuplot")

  test("may be gpulua's own Markdown with notes added", function()
    local folder = t.folder { ["s.lua"] = SWEEP }
    t.ends(run(folder, { "s.lua", "--out", "r.md" }), 0)
    local text = t.read(folder .. "/r.md")
    for _, edited in ipairs { text .. "\nThe second is odd.\n", text .. "\n## Conclusion\n", "# Title\n" .. text } do
      t.write(folder .. "/r.md", edited)
      t.ends(run(folder, { "s.lua", "--out", "r.md" }), 2, "r.md exists")
    end
  end)

  test("may come while the run goes on, which then writes beside it", function()
    local code = "os.execute('echo mine >r.csv; echo mine >t.json') " .. SWEEP
    local result = t.script(code, { "--out", "r.csv", "--trace", "t.json" })
    t.ends(result, 1, "something else has written r.csv", "r.recovered.csv")
    assert.same({ "mine\n", "mine\n" }, { t.read(result.folder .. "/r.csv"), t.read(result.folder .. "/t.json") })
    assert.equal(8, select(2, t.read(result.folder .. "/r.recovered.csv"):gsub(",ok,", "")))
    t.contains(t.read(result.folder .. "/t.recovered.json"), "traceEvents")
  end)

  test("may be an input of merge or report, which not even --overwrite replaces", function()
    local folder = t.folder { ["s.lua"] = SWEEP }
    for shard = 0, 1 do
      t.ends(run(folder, { "s.lua", "--shard", shard .. "/2", "--out", "parts/{shard}.jsonl" }), 0)
    end
    t.shell("ln -s parts/0.jsonl link.csv", folder)
    local before = snapshot(folder)
    for _, command in ipairs { "merge", "report" } do
      for _, out in ipairs { "parts/0.jsonl", "./parts/../parts/1.jsonl", "link.csv" } do
        t.ends(run(folder, { command, "parts", "--out", out, "--overwrite" }), 2, "is also a file to read")
      end
    end
    assert.equal(before, snapshot(folder))
    for _ = 1, 2 do
      t.ends(run(folder, { "merge", "parts", "--out", "parts/all.jsonl", "--overwrite" }), 0, "8 rows from 2 tasks")
    end
  end)
end)

describe("gpulua's own file", function()
  local FLAGS = { "--out", "r.csv", "--out", "r.md", "--trace", "t.json", "--tau", "tau" }

  test("is replaced unasked, also once an editor has saved it, and no hidden file stays", function()
    local code = SWEEP .. " gpu.alloc('u8', 1):save_npy('x.npy'):save_npy('x.bin') gpu.tasks():dot('g.dot')"
    local folder = t.folder { ["s.lua"] = code, ["r.csv"] = "" }
    for scale = 1, 3 do
      t.ends(run(folder, { "s.lua", env = { SCALE = scale }, table.unpack(FLAGS) }), 0)
      t.contains(t.read(folder .. "/r.csv"), ",ok,8," .. 8 * scale)
      for _, name in ipairs(scale == 2 and { "/r.csv", "/r.md", "/t.json", "/g.dot" } or {}) do
        t.write(folder .. name, "\xEF\xBB\xBF" .. t.read(folder .. name):gsub("\n", "\r\n"))
      end
    end
    assert.equal("g.dot r.csv r.md s.lua t.json tau/profile.0.0.0 x.bin x.npy ", listed(folder))
  end)

  test("is replaced unasked if it is a picture or a page #slow", function()
    local folder = t.ends(t.script(SWEEP .. " gpu.plot(rows, 'r.png') gpu.plot(rows, 'r.svg')"), 0).folder
    for _ = 1, 2 do
      t.ends(run(folder, { "report", "r.jsonl", "--out", "r.png", "--out", "r.svg", "--out", "r.html" }), 0)
    end
    local png, at = t.read(folder .. "/r.png"), 9
    while at <= #png do -- gzip's trailer has the same checksum as a chunk
      local size = string.unpack(">I4", png, at)
      t.write(folder .. "/chunk", png:sub(at + 4, at + 7 + size))
      local wanted = string.unpack("<I4", t.shell("gzip <chunk", folder).out, -8)
      assert.equal(wanted, (string.unpack(">I4", png, at + 8 + size)))
      at = at + 12 + size
    end
  end, has_gnuplot, "gnuplot")

  test("is known if release 0.1.0 wrote it", function()
    local examine = require("gpulua.util.own_files").examine
    assert.is_true(examine(t.root .. "/tests/fixtures/format1/whole.csv", "csv"))
    assert.is_true(examine(t.root .. "/docs/bandwidth.svg", "svg"))
  end)

  test("has no draft left beside it when the script's process is killed while writing", function()
    local code = [[require("gpulua.api.files").save("x\n%.npy", nil, function() os.execute("kill -9 $PPID") end)]]
    local folder = t.ends(t.script(code, { out = false }), 1, "Killed").folder
    assert.equal("s.lua ", listed(folder))
  end)

  test("keeps its mode, and the links that lead to it", function()
    local folder = t.folder { ["s.lua"] = SWEEP, ["real/r.csv"] = "" }
    t.shell("chmod 640 real/r.csv; ln -s real/r.csv r.csv; ln -s ../real/new.md real/link.md", folder)
    t.ends(run(folder, { "s.lua", "--out", "r.csv", "--out", "real/link.md" }), 0)
    assert.equal("rw-r-----", lfs.attributes(folder .. "/real/r.csv", "permissions"))
    assert.equal("real/new.md real/r.csv s.lua ", listed(folder))
    t.contains(t.read(folder .. "/r.csv"), ",ok,8,8")
  end)

  test("stays when a run fails before its first row, and that run is recorded beside it", function()
    local crash = [[gpu.kernel { source = "__global__ void k() { __trap(); }" }:launch { threads = 1 } gpu.sync()]]
    local killed = "gpu.sweep { name = 's', run = function() os.execute('kill $PPID; sleep 5') end }"
    local folder = t.ends(t.script(SWEEP, { table.unpack(FLAGS) }), 0).folder
    local function own_files() return t.shell("cat r.jsonl r.csv r.md t.json tau/*", folder).out end
    local before = own_files()
    for code, status in pairs { ["error 'a typo'"] = 1, [crash] = 1, [killed] = 143 } do
      t.ends(t.script(code, { "--overwrite", folder = folder, table.unpack(FLAGS) }), status, "r.unfinished.jsonl")
      assert.equal(before, own_files())
      assert.equal(status, t.records(folder .. "/r.unfinished.jsonl", "end")[1].status)
    end
    t.contains(listed(folder), " t.json t.unfinished.json tau.unfinished/profile.0.0.0 ")
    t.ends(run(folder, { "report", ".", "--outliers" }), 1)
    t.ends(t.script("", { "--overwrite", folder = folder, table.unpack(FLAGS) }), 0)
    assert.equal("sweep,device,status,reason\n", t.read(folder .. "/r.csv"))
    assert.is_nil(t.read(folder .. "/r.unfinished.jsonl"))
  end)

  test("stays when --resume writes a profile", function()
    local folder = t.ends(t.script(SWEEP, { "--resume", table.unpack(FLAGS) }), 0).folder
    local before = t.shell("cat t.json tau/*", folder).out
    for _, word in ipairs { "resumed", "resumed2" } do
      local result = t.ends(t.script(SWEEP, { "--resume", folder = folder, table.unpack(FLAGS) }), 0)
      t.contains(result.err, ("t.%s.json"):format(word))
      t.contains(t.read(("%s/t.%s.json"):format(folder, word)), "displayTimeUnit")
      t.contains(t.read(("%s/tau.%s/profile.0.0.0"):format(folder, word)), ".TAU application")
    end
    assert.equal(before, t.shell("cat t.json tau/*", folder).out)
  end)
end)

describe("two writers", function()
  local PATHS = { ["%s.csv"] = "--out", ["%s.md"] = "--out", ["%s.jsonl"] = "--out" }
  PATHS["%s.json"], PATHS["%s"] = "--trace", "--tau"

  test("never share a file in turn, but each may write its own again", function()
    for path, flag in pairs(PATHS) do
      local folder = t.folder { ["s.lua"] = SWEEP }
      local function shard(place, name)
        return run(folder, { "s.lua", "--shard", place, flag, path:format(name), "--overwrite" })
      end
      t.ends(shard("0/4", "one"), 0)
      local before = snapshot(folder)
      t.ends(shard("1/4", "one"), 2, "is shard 0's, and shard 1 would replace it", "{shard}")
      assert.equal(before, snapshot(folder))
      t.ends(shard("1/4", "two"), 0)
      t.ends(shard("1/2", "two"), 0)
      t.ends(shard("0/1", "two"), 0)
    end
  end)

  test("never share a file at once", function()
    for path, flag in pairs(PATHS) do
      local second = t.command { "-e", "print('ran')", flag, path:format("one"), device = "host" }
      local result = t.script(("os.exit(select(3, os.execute(%q)) + 10)"):format(second), { flag, path:format("one") })
      assert.equal("", t.ends(result, 12, "another gpulua is writing one", "{shard}").out)
    end
  end)

  test("that race leave one winner, whose rows are all there", function()
    local folder = t.folder { ["s.lua"] = SWEEP }
    local command = t.command { "s.lua", "--out", "one.csv", device = "host" }
    local loop = "for i in 0 1 2 3; do (%s --shard $i/4 >/dev/null && echo $i) & done; wait"
    local result = t.shell(loop:format(command), folder)
    assert.matches("^%d\n$", result.out)
    assert.equal(2, select(2, t.read(folder .. "/one.csv"):gsub(",host,ok," .. result.out:sub(1, 1), "")))
  end)

  test("that plot to one name each get a picture #slow", function()
    local folder = t.folder { ["s.lua"] = SWEEP .. " gpu.plot(rows, 'p.svg') gpu.plot(rows, 'p.png')" }
    for _, shard in ipairs { "0/2", "1/2", "0/2", "1/2" } do
      t.ends(run(folder, { "s.lua", "--shard", shard }), 0)
    end
    assert.equal("p.png p.shard1.png p.shard1.svg p.svg s.lua ", listed(folder))
  end, has_gnuplot, "gnuplot")

  test("that save one .npy leave one of theirs, whole", function()
    local path = t.folder() .. "/x.npy"
    gpu.parallel_for(1, 32, function(i)
      local x <close> = gpu.alloc("i32", 1 << 16):fill(i)
      x:save_npy(path)
    end, { workers = 8 })
    local x = t.own(gpu.load_npy(path))
    x:check(t.alloc("i32", 1 << 16):fill(x:at(0)))
    assert.equal("x.npy ", listed(path:match("^(.*)/")))
  end)
end)

describe("a .jsonl that changes during the run", function()
  local function disturbed(command, ...)
    local code = [[gpu.sweep { name = "s", axes = { { i = gpu.range(1, 6) } }, run = function(p)
      os.execute(p.i == 3 and %q or "sleep 0.002") return {} end }]]
    return t.script(code:format(command), { ... })
  end

  test("is written again, if it is gone or has only a part of the run", function()
    local COMMANDS = { "rm r.jsonl", "mv r.jsonl old", "sed -i '' r.jsonl", ": >r.jsonl", "sed -i '$d' r.jsonl" }
    for _, command in ipairs(COMMANDS) do
      for _, flag in ipairs { "--resume", "--in-process" } do
        local result = t.ends(disturbed(command, flag), 0)
        t.contains(result.err, "r.jsonl was removed or replaced")
        assert.same(gpu.range(1, 6), t.column(result.rows, "point.i"))
      end
    end
  end)

  test("stays if it has anything else, and all rows go beside it", function()
    for _, command in ipairs { "echo mine >r.jsonl", "echo mine >new; mv new r.jsonl" } do
      local result = t.ends(disturbed(command), 1, "r.recovered.jsonl")
      assert.equal("mine\n", t.read(result.folder .. "/r.jsonl"))
      assert.same(gpu.range(1, 6), t.column(t.records(result.folder .. "/r.recovered.jsonl", "row"), "point.i"))
    end
  end)

  test("is written again with its folder, after the last row too", function()
    local result = t.ends(t.script(SWEEP .. " os.execute('sleep 0.1; rm -r out')", { "--out", "out/r.jsonl" }), 0)
    assert.equal(t.read(result.folder .. "/r.jsonl"), t.read(result.folder .. "/out/r.jsonl"))
  end)
end)
