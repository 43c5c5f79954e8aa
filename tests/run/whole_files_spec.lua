-- A kill or a full disk at any moment leaves the old file or the new one.
local t = require "support"
local test = t.tests(it, pending)

local has_gnuplot = t.shell("command -v gnuplot").status == 0
local can_mount = t.shell("unshare -rm mount -t tmpfs none " .. t.quote(t.folder())).status == 0

local SCRIPT = [[local version = os.getenv("VERSION")
local rows = gpu.sweep { name = "s" .. version, axes = { { i = gpu.range(1, 40) } }, quiet = true, run = function(p)
  gpu.sync()
  return { median = p.i, text = version:rep(4000) }
end }
gpu.alloc("u8", 1 << 18):fill(tonumber(version)):save_npy("out/x.npy")
local flow = gpu.tasks()
for _ = 1, 20 do flow:task { run = function() end, name = version:rep(100) } end
flow:dot("out/g.dot")
if os.getenv("PLOTS") then gpu.plot(rows, "out/p.svg") gpu.plot(rows, "out/p.png") end]]

local function with_outputs(words, stem, kinds)
  for kind in kinds:gmatch("%S+") do
    table.move({ "--out", ("out/%s.%s"):format(stem, kind) }, 1, 2, #words + 1, words)
  end
  return words
end

-- The commands that write every kind of output, as the old version (1) or the new (2).
local function writers(version)
  local env, input = { VERSION = version, PLOTS = has_gnuplot and "yes" or nil }, version .. ".jsonl"
  local commands = {
    with_outputs({ "s.lua", "--trace", "out/t.json", "--tau", "out/tau", env = env }, "run", "jsonl csv md"),
    with_outputs({ "merge", input }, "merge", "jsonl csv md"),
    with_outputs({ "report", input }, "report", has_gnuplot and "jsonl csv md html svg png" or "jsonl csv md"),
  }
  for i, words in ipairs(commands) do
    words.device, words[#words + 1] = "host", "--overwrite"
    commands[i] = t.command(words) .. " >/dev/null"
  end
  return commands
end

local function read_all(folder)
  local files = {}
  for name in t.shell("find . -type f ! -name '.*'", folder).out:gmatch("%./([^\n]+)") do
    files[name] = t.read(folder .. "/" .. name)
  end
  return files
end

local folder, old, new

-- Files whose bytes differ from run to run, or that grow with the run, are judged by their form.
local function is_whole(name, text)
  local csv_rows = name == "run.csv" and text:sub(-1) == "\n" and new[name]:sub(1, #text) == text
  return text == old[name]
    or text == new[name]
    or csv_rows
    or name == "run.md" and text:find(" |\n$") and new[name]:sub(1, #text) == text
    or name == "run.jsonl" and text:find('^{"record":"run".*"record":"row"') and not text:find('"s1"')
    or name:find("^t%..*json$") and text:find('\n%],"displayTimeUnit":"ns"}\n$')
    or name:find("^tau.*/profile") and text:find("\n0 aggregates\n$")
    or name == "run.unfinished.jsonl" and text:find('"end"[^\n]*\n$')
end

local function check_whole(place, moment)
  local files = read_all(place)
  for name in pairs(old) do
    assert.is_truthy(files[name], ("%s is gone %s"):format(name, moment))
  end
  for name, text in pairs(files) do
    assert.is_truthy(is_whole(name, text), ("%s is partial %s"):format(name, moment))
  end
  return files
end

describe("every kind of output #slow", function()
  lazy_setup(function()
    folder = t.folder { ["s.lua"] = SCRIPT, ["out/x.npy"] = "" }
    for version = 1, 2 do
      local env = { VERSION = version }
      t.ends(t.run { "s.lua", "--out", version .. ".jsonl", env = env, folder = folder, device = "host" }, 0)
      t.ends(t.shell(table.concat(writers(version), " && ") .. " && cp -r out v" .. version, folder), 0)
    end
    old, new = read_all(folder .. "/v1"), read_all(folder .. "/v2")
  end)

  test("is whole after a kill at each of its writer's writes and renames", function()
    local preload = "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD="
      .. t.quote(t.root .. "/build/tests/killer.so")
    for _, command in ipairs(writers(2)) do
      local moment, mixed = 0, false
      repeat
        moment = moment + 1
        local format = "rm -r out/*; cp -r v1/* out; KILL_AT=%d %s %s"
        local result = t.shell(format:format(moment, preload, command), folder)
        local files, states = check_whole(folder .. "/out", "after kill " .. moment), {}
        for name in pairs(old) do
          states[files[name] == old[name]] = true
        end
        mixed = mixed or result.status == 137 and states[true] and states[false]
        assert.is_true(result.status == 137 or result.status == 0, result.err)
      until result.status == 0
      assert.is_true(moment > 6 and mixed, ("%d moments of %s"):format(moment, command))
      assert.equal("", t.shell("find out -name '.*'", folder).out) -- the last run removed what the kills had left
    end
  end)

  local function check_refusals(limited)
    for _, command in ipairs(writers(2)) do
      local kibibytes, failures = 1, 0
      repeat
        local result = limited(command, kibibytes)
        local files = check_whole(folder .. "/left", ("with %d KiB"):format(kibibytes))
        assert.same({ "\n", "" }, { files["run.jsonl"]:sub(-1), t.shell("find left -name '.*'", folder).out })
        if result.status ~= 0 then
          t.ends(result, 1, "cannot write")
          failures = failures + 1
        end
        kibibytes = 2 * kibibytes
        assert.is_true(kibibytes < 1 << 20, result.err)
      until result.status == 0
      assert.is_true(failures > 2, ("%d failures of %s"):format(failures, command))
    end
  end

  test("is whole under a limit on the size of files", function()
    check_refusals(function(command, kibibytes)
      local format = "rm -rf left out; cp -r v1 out; prlimit --fsize=%d %s; status=$?; cp -r out left; exit $status"
      return t.shell(format:format(kibibytes << 10, command), folder)
    end)
  end)

  test("is whole on a disk that fills up", function()
    check_refusals(function(command, kibibytes)
      local script = [[rm -rf left; mount -t tmpfs none out; cp -r v1/* out
        mount -o remount,size=$(($(df -k --output=used out | tail -1) + %d))k out
        %s; status=$?; cp -r out left; exit $status]]
      return t.shell("unshare -rm sh -c " .. t.quote(script:format(kibibytes, command)), folder)
    end)
  end, can_mount, "unshare, to mount a small disk")
end)
