-- Builds and profiles small programs, on the suite's GPU or else on the stand-in of tests/native/traced.h.
local t = require "support"

local programs = {}

local STAND_IN = t.root .. "/build/tests/traced"

-- Each kernel takes a time in nanoseconds, which is at most some tenths of a second, and spins for that long.
local function kernel(name)
  return ([[
.visible .entry %s(.param .u64 time) {
  .reg .u64 now, end; .reg .pred early;
  ld.param.u64 end, [time]; mov.u64 now, %%globaltimer; add.u64 end, end, now;
  again: mov.u64 now, %%globaltimer; setp.lt.u64 early, now, end; @early bra again;
  ret;
}
]]):format(name)
end

-- tools::scale<float>, two overloads, and a name of over a thousand characters.
programs.SCALE, programs.OVERLOADS = "_ZN5tools5scaleIfEEvm", { "_Z4bothm", "_Z4bothl" }
programs.LONG = "_ZN7cutlass4gemmI" .. ("N5tools4tileIiEE"):rep(55) .. "EEvm"
programs.PTX = ".version 7.0\n.target sm_75\n.address_size 64\n"
  .. kernel "spin" .. kernel "other" .. kernel "jacobi" .. kernel(programs.SCALE) .. kernel(programs.LONG)
  .. kernel(programs.OVERLOADS[1]) .. kernel(programs.OVERLOADS[2])
  .. ".visible .entry fault(.param .u64 time) { .reg .u64 at; mov.u64 at, 8; st.global.u64 [at], 1; ret; }\n"

-- LAUNCH is a macro, so that a launch has the line that uses it.
local PRELUDE = [[
#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#define OK(call) do { int code = (call); if (code) { fprintf(stderr, "%s: %d\n", #call, code); exit(99); } } while (0)
#define LAUNCH_ON(stream, function, grid, time) \
  OK(cuLaunchKernel(function, grid, 1, 1, 32, 1, 1, 0, stream, (void *[]){&(unsigned long long){time}}, NULL))
#define LAUNCH(name, time) LAUNCH_ON(NULL, find(name), 1, time)
#define SYNC() OK(cuCtxSynchronize())
static CUcontext context;
static CUmodule module;
static CUfunction find(const char *name) { CUfunction f; OK(cuModuleGetFunction(&f, module, name)); return f; }
static void start(void) {
  OK(cuInit(0)); OK(cuDevicePrimaryCtxRetain(&context, 0)); OK(cuCtxSetCurrent(context));
  OK(cuModuleLoadData(&module, PTX));
}
]]

local toolkit, cupti_home

-- The CUDA Toolkit's folder, or nil.
function programs.toolkit()
  local nvcc = not toolkit and t.has_nvcc() and t.quote(t.toolkit_program "nvcc")
  toolkit = toolkit or nvcc and t.shell("readlink -f " .. nvcc).out:match "^(.*)/.*/"
  return toolkit
end

-- The flags that link the driver.
programs.DRIVER = "-L" .. t.quote(STAND_IN) .. " -l:libcuda.so.1"

-- Compiles C that follows the prelude, as main.c, into ./program. Returns the folder.
function programs.build(source, flags, folder)
  folder = folder or t.folder()
  t.write(folder .. "/prelude.h", ('#define PTX "%s"\n%s'):format(programs.PTX:gsub("\n", "\\n"), PRELUDE))
  t.write(folder .. "/main.c", source)
  local command = "cc -include prelude.h -isystem %s/include main.c -o program %s %s -ldl -pthread"
  t.ends(t.shell(command:format(t.quote(programs.toolkit()), flags or "-g -O2", programs.DRIVER), folder), 0)
  return folder
end

-- Makes the words of t.run use the stand-in, if the suite has no GPU or `words.stand_in` is set.
function programs.on_device(words)
  words.env = words.env or {}
  if words.stand_in or not t.on_gpu then
    if not cupti_home then
      cupti_home = t.folder()
      local link = "mkdir lib && ln -s %s/libcuda.so.1 lib/libcupti.so.%s"
      t.ends(t.shell(link:format(t.quote(STAND_IN), t.toolkit:match("%d+")), cupti_home), 0)
    end
    words.device, words.env.LD_LIBRARY_PATH, words.env.CUDA_HOME = "host", STAND_IN, cupti_home
  end
  return words
end

-- Runs gpulua profile with --out. The result has `rows` by the kernel's name or the kind of copy, and all `records`.
function programs.profile(folder, words)
  words = words or { "./program" }
  words.folder = folder
  table.move(words, 1, #words, 5)
  table.move({ "profile", "--out", "r.jsonl", "--overwrite" }, 1, 4, 1, words)
  local result = t.run(programs.on_device(words))
  result.rows, result.records = {}, t.read(folder .. "/r.jsonl") and t.records(folder .. "/r.jsonl") or {}
  for _, record in ipairs(result.records) do
    if record.record == "row" then
      result.rows[record.point.kernel or record.point.copy] = record
    end
  end
  return result
end

-- The number of the line that ends in a comment with that word.
function programs.line(source, word)
  local at = assert(source:find("[/#!] " .. word .. "\n"), "no line is marked " .. word)
  return select(2, source:sub(1, at):gsub("\n", "")) + 1
end

-- A row's calls by line, as in { ["main.c:7"] = 3 }; or by function where it has no lines.
function programs.lines(row)
  local found = {}
  for _, each in ipairs(row.values.lines or { row.values }) do
    found[each.file and each.file:match("[^/]*$") .. ":" .. each.line or each.func or "?"] = each.calls
  end
  return found
end

-- The same, expected: from the calls by the word that marks each line.
function programs.marked(file, source, calls)
  local found = {}
  for word, count in pairs(calls) do
    found[file .. ":" .. programs.line(source, word)] = count
  end
  return found
end

return programs
