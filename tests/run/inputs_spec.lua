-- --resume and restarts never mix rows that were made from different inputs.
local t = require "support"
local test = t.tests(it, pending)

local function in_sweep(read)
  return ([[gpu.sweep { name = "s", axes = { { i = { 1, 2 } } }, run = function(p)
    if p.i == 1 then %s end
    if p.i == 2 and os.getenv("STOP") then os.exit(3) end
    return {} end }]]):format(read)
end

local function at_top(read) return read .. " " .. in_sweep("") end

local function stopped(code, folder)
  return t.ends(t.script(code, { env = { STOP = 1 }, folder = folder }), 3).folder
end

local function resume(code, folder) return t.script(code, { "--resume", folder = folder }) end

local function sees_change(code, name, bytes)
  local folder = stopped(code, t.folder { [name] = bytes })
  local before = t.read(folder .. "/r.jsonl")
  t.write(folder .. "/" .. name, bytes:sub(1, -2) .. "\n")
  t.ends(resume(code, folder), 2, "the input", name .. " has changed")
  assert.equal(before, t.read(folder .. "/r.jsonl"))
  t.write(folder .. "/" .. name, bytes)
  assert.equal(2, #t.ends(resume(code, folder), 0).rows)
end

describe("--resume", function()
  local npy = t.folder() .. "/x.npy"
  local x = gpu.alloc("u8", 4):fill(1):save_npy(npy)
  x:close()
  local module = t.read(t.root .. "/build/tests/probe.so")

  for read, file in pairs {
    ["gpu.load_npy('x.npy')"] = { "x.npy", t.read(npy) },
    ["io.open('table.csv'):read('a')"] = { "table.csv", "1,2" },
    ["for _ in io.lines('sizes') do end"] = { "sizes", "1,2" },
    ["io.open('sizes', 'r+')"] = { "sizes", "1,2" },
    ["io.input('sizes')"] = { "sizes", "1,2" },
    ["dofile('config')"] = { "config", "return 12" },
    ["loadfile('config')"] = { "config", "return 12" },
    ["require 'probe'"] = { "probe.so", module },
    ["package.loadlib('./probe.so', 'luaopen_probe')"] = { "probe.so", module },
  } do
    test("sees a change in the file of " .. read, function()
      sees_change(at_top(read), file[1], file[2])
      sees_change(in_sweep(("gpu.parallel_for(1, 1, function() %s end)"):format(read)), file[1], file[2])
    end)
  end

  test("sees a change in the last byte of a large file #slow", function()
    sees_change(in_sweep("io.open('large')"), "large", ("x"):rep((17 << 20) + 3))
  end)

  test("sees another file in an input's place", function()
    local code = at_top("io.open(os.getenv('DATA') or 'link')")
    local folder = t.folder { a = "1", b = "2", copy = "1" }
    t.shell("ln -s a link", folder)
    stopped(code, folder)
    t.ends(t.script(code, { "--resume", env = { DATA = "b" }, folder = folder }), 2, "the script now reads b")
    t.shell("ln -sf b link", folder)
    t.ends(resume(code, folder), 2, "the input link has changed")
    t.shell("ln -sf copy link", folder)
    t.ends(resume(code, folder), 0)
  end)

  test("sees a change in the standard input, which a restart reads again", function()
    local code = [[local n = io.read("n")
      gpu.sweep { name = "s", axes = { { i = { 1, 2 } } }, run = function(p)
        if p.i == 1 then os.execute("kill -9 $PPID") end return { n = n } end }]]
    local folder = t.folder { ["s.lua"] = code, a = "7", b = "8" }
    local command = t.command { "s.lua", "--out", "r.jsonl", "--resume", device = "host" }
    t.ends(t.shell(command .. " <a", folder), 1)
    assert.equal(7, t.records(folder .. "/r.jsonl", "row")[2].values.n)
    t.ends(t.shell(command .. " <b", folder), 2, "the input /dev/stdin has changed")
  end)

  test("sees a change in a file that the script made once, and reads from then on", function()
    local code = at_top [[if not io.open("x.npy") then gpu.alloc("u8", 4):fill(1):save_npy("x.npy") end
      gpu.load_npy("x.npy")]]
    local folder = stopped(code)
    t.ends(resume(code, folder), 0)
    t.write(folder .. "/x.npy", t.read(npy):sub(1, -2) .. "\2")
    t.ends(resume(code, folder), 2, "x.npy has changed")
  end)

  test("sees a change in what the top level unpacks, and an input that is gone", function()
    for read, message in pairs {
      ["os.execute('cat data >copy') io.open('copy')"] = "the input copy has changed",
      ["io.open('copy', 'w'):write(io.popen('cat data'):read('a')):close() io.open('copy')"] = "copy has changed",
      ["io.open('data')"] = "the input data is gone",
    } do
      local folder = stopped(at_top(read), t.folder { data = "1" })
      t.shell(message:find("gone") and "rm data" or "echo 2 >data", folder)
      t.ends(resume(at_top(read), folder), 2, message)
      t.write(folder .. "/data", "1")
      t.shell("rm -f copy", folder)
      t.ends(resume(at_top(read), folder), 0)
    end
  end)

  test("takes an input that was saved with CRLF", function()
    local code = at_top("io.open('table.csv')")
    local folder = stopped(code, t.folder { ["table.csv"] = "1\n2\n" })
    t.write(folder .. "/table.csv", "\xEF\xBB\xBF1\r\n2\r\n")
    t.ends(resume(code, folder), 0)
  end)

  test("takes changes in what points and their commands write, in a log, in its results and in /proc", function()
    local files = [[io.open("count"):close() io.open("count", "a"):write("x"):close()
      io.open("r.jsonl") io.open("/proc/uptime"):close() ]]
    local scratch = [[os.execute("date +%N >made") io.open("made"):close()
      local name = os.tmpname() io.open(name, "w"):write(gpu.now()):close() io.open(name):close() os.remove(name)]]
    for _, code in ipairs { at_top(files), in_sweep(files .. scratch) } do
      local folder = stopped(code, t.folder { count = "x" })
      for _ = 1, 2 do
        assert.equal("", t.ends(resume(code, folder), 0).err)
      end
    end
  end)

  test("sees another driver or toolkit", function()
    local code = in_sweep("")
    for key, name in pairs { driver = t.on_gpu and "the driver" or nil, toolkit = "the toolkit", nvrtc = "NVRTC" } do
      local folder = t.ends(t.script(code, { device = t.device.id }), 0).folder
      local text, count = t.read(folder .. "/r.jsonl"):gsub(('"%s":"[^"]*"'):format(key), ('"%s":"11.8"'):format(key))
      t.write(folder .. "/r.jsonl", text)
      assert.equal(1, count)
      t.ends(t.script(code, { "--resume", folder = folder, device = t.device.id }), 2, name, 'was "11.8", and is now')
    end
  end, t.toolkit, "the CUDA Toolkit")

  test("takes a file of release 0.1.0, which has no record of its inputs", function()
    local code = at_top("io.open('table.csv')")
    local folder = stopped(code, t.folder { ["table.csv"] = "1" })
    t.shell([[sed -i '/"record":"input"/d; s/"seed":[0-9]*,//' r.jsonl]], folder)
    assert.equal(2, #t.ends(resume(code, folder), 0).rows)
  end)
end)

describe("a restart", function()
  test("stops the run if an input has changed", function()
    local code = [[io.open("data") gpu.sweep { name = "s", axes = { { i = { 1, 2 } } },
      run = function() os.execute("echo 2 >data; sleep 0.02; kill -9 $PPID") end }]]
    assert.equal(1, #t.ends(t.script(code, { folder = t.folder { data = "1" } }), 1, "the input data has changed").rows)
  end)
end)

describe("merge", function()
  test("warns of shards that read different inputs", function()
    local folder = t.folder { ["s.lua"] = at_top("io.open('data')") }
    for shard = 0, 1 do
      t.write(folder .. "/data", "version " .. shard)
      local words = { "s.lua", "--shard", shard .. "/2", "--out", "p/{shard}.jsonl", folder = folder, device = "host" }
      t.ends(t.run(words), 0)
    end
    t.contains(t.run({ "merge", "p", "--out", "m.jsonl", folder = folder }).err, "differ in the contents of data")
  end)
end)
