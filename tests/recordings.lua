-- Records tests/fixtures/recorded.c and replays it, on the suite's GPU or else on tests/native/recorded_driver.c.
local programs = require "programs"
local t = require "support"

local recordings = {}

local STAND_IN, FIXTURES = t.root .. "/build/tests/recorded", t.root .. "/tests/fixtures"
local BUILD = [[set -e
cc -isystem {toolkit}/include {fixtures}/recorded.c -o program -L{stand_in} -l:libcuda.so.1 -ldl
mkdir lib; ln -s {stand_in}/libcuda.so.1 lib/libcupti.so.{major}
{nvcc} -cubin -arch=sm_90 {fixtures}/recorded.cu -o stand_in.cubin
{nvcc} -cubin -arch={arch} {fixtures}/recorded.cu -o gpu.cubin]]
local home

-- Builds the program, its cubin and a toolkit with the stand-in as its CUPTI, once.
local function build()
  if not home then
    home = t.folder()
    local words = { toolkit = programs.toolkit(), nvcc = t.toolkit_program "nvcc", fixtures = FIXTURES }
    words.stand_in, words.major, words.arch = STAND_IN, t.toolkit:match "%d+", t.on_gpu and t.device.arch or "sm_90"
    t.ends(t.shell(BUILD:gsub("{([%l_]+)}", function(name) return t.quote(words[name]) end), home), 0)
  end
  return home
end

-- Makes the words of t.run use the stand-in, if the suite has no GPU or `words.stand_in` is set.
function recordings.on_device(words)
  words.env = words.env or {}
  words.env.CUBIN = build() .. "/gpu.cubin"
  if words.stand_in or not t.on_gpu then
    words.device, words.env.LD_LIBRARY_PATH, words.env.CUDA_HOME = "cuda:0", STAND_IN, home
    words.env.CUBIN = home .. "/stand_in.cubin"
  end
  return words
end

function recordings.program() return build() .. "/program" end

-- Runs gpulua record with these flags, into "r" unless they have --out. The result has the `folder` it ran in.
function recordings.record(scenes, flags)
  flags = flags or {}
  local words = { "record", folder = flags.folder or t.folder(), env = flags.env, stand_in = flags.stand_in }
  table.move(flags, 1, #flags, 2, words)
  if not table.concat(flags, " "):find("--out", 1, true) then
    table.move({ "--out", "r" }, 1, 2, #words + 1, words)
  end
  table.move({ "--", recordings.program() }, 1, 2, #words + 1, words)
  for word in scenes:gmatch("%S+") do
    words[#words + 1] = word
  end
  local result = t.run(recordings.on_device(words))
  result.folder, result.stand_in = words.folder, flags.stand_in
  return result
end

-- Runs Lua code in the folder of that result. It has `old`, the recording of `path` or "r", unless that is false.
function recordings.use(recorded, code, path)
  local opening = path == false and "" or ("local old = gpu.recording(%q) "):format(path or "r")
  return t.run(recordings.on_device { "-e", opening .. code, folder = recorded.folder, stand_in = recorded.stand_in })
end

-- What that prints, with its tabs and line ends as spaces. It must succeed.
function recordings.prints(...) return (t.ends(recordings.use(...), 0).out:gsub("%s", " "):gsub(" $", "")) end

-- Returns a `test` that needs the toolkit's headers and nvcc.
function recordings.tests(it, pending)
  local test = t.tests(it, pending)
  return function(name, body, ...)
    if select("#", ...) > 0 and programs.toolkit() then
      return test(name, body, ...)
    end
    test(name, body, programs.toolkit() ~= nil, "nvcc")
  end
end

return recordings
