-- The compile cache never hands out a kernel that a new compile would not give.
local t = require "support"
local test = t.tests(it, pending)

-- Prints the kernel's VALUE, which has five digits.
local SCRIPT = [[
local compiler, spec = os.getenv "COMPILER", { source = io.open("k.cu"):read "a" }
if compiler == "g++" then
  local out = gpu.alloc("i32", 1)
  gpu.kernel(spec):launch({ threads = 1 }, out)
  print(out:at(0))
else
  spec.compiler, spec.arch = compiler, "sm_90"
  print(gpu.compile(spec).ptx:match ", (%d%d%d%d%d);")
end]]

-- A folder with those files, and a function that gives the value compiled there and whether the cache was written.
local function project(compiler, includes, files)
  files["k.cu"], files["s.lua"] = includes .. "\n__global__ void k(int *out) { *out = VALUE; }", SCRIPT
  local folder = t.folder(files)
  return folder, function(env)
    env = env or {}
    env.COMPILER, env.GPULUA_CACHE = compiler, folder .. "/cache"
    local before = t.shell("ls -i cache", folder).out
    local result = t.ends(t.run { "s.lua", folder = folder, env = env, device = "host" }, 0)
    return { tonumber(result.out), t.shell("ls -i cache", folder).out ~= before }
  end
end

local function define(value) return ("#define VALUE %d\n"):format(value) end

-- Keeps the size and the time of modification, as unpacking an archive may.
local function edit(path, value)
  t.ends(t.shell(("cp -p %s before"):format(t.quote(path))), 0)
  t.ends(t.shell("touch -r before " .. t.quote(t.write(path, define(value)))), 0)
end

describe("the compile cache #slow", function()
  for compiler, present in pairs { ["g++"] = true, nvcc = t.has_nvcc() or false } do
    test(("of %s follows the variables that find headers, and edits there #slow"):format(compiler), function()
      local files = { ["a b#$/v.h"] = define(11111), ["b/v.h"] = define(22222), ["c/other.h"] = "" }
      local folder, compile = project(compiler, "#include <v.h>", files)
      assert.same({ 11111, true }, compile { CPLUS_INCLUDE_PATH = folder .. "/a b#$" })
      assert.same({ 11111, false }, compile { CPLUS_INCLUDE_PATH = folder .. "/a b#$" })
      assert.same({ 22222, true }, compile { CPLUS_INCLUDE_PATH = folder .. "/b" })
      assert.same({ 22222, true }, compile { CPATH = "c:b" })
      edit(folder .. "/b/v.h", 33333)
      assert.same({ 33333, true }, compile { CPATH = "c:b" })
      t.write(folder .. "/b/v.h", define(33333))
      assert.same({ 33333, false }, compile { CPATH = "c:b" })
      t.write(folder .. "/c/v.h", define(44444))
      assert.same({ 44444, true }, compile { CPATH = "c:b" })
    end, present, compiler)

    test(("of %s keeps nothing when a header is saved during the compile #slow"):format(compiler), function()
      -- The wrapper saves the header once, either just before the compiler reads it or just after.
      local wrapper = '#!/bin/sh\ncd "$(dirname "$0")"\n[ ! -f early ] || { cat early >v.h; rm early; }\n'
        .. 'g++ "$@" || exit\ncase "$*" in *gpulua_unit.c*) [ ! -f late ] || { cat late >inc/w.h; rm late; } esac\n'
      local files = { cc = wrapper, ["v.h"] = define(11111), early = define(22222), ["inc/w.h"] = "" }
      local folder, compile = project(compiler, '#include "v.h"\n#include <w.h>', files)
      local env = { GPULUA_CXX = folder .. "/cc", NVCC_CCBIN = folder .. "/cc", CPATH = folder .. "/inc" }
      t.shell("chmod +x cc", folder)
      assert.same({ 22222, false }, compile(env))
      t.write(folder .. "/v.h", define(11111))
      t.write(folder .. "/late", "#undef VALUE\n" .. define(33333))
      assert.is_false(compile(env)[2])
      assert.same({ 33333, true }, compile(env))
    end, present, compiler)
  end

  test("of nvcc sees a header appear that the source asks about #slow", function()
    local includes = '#if __has_include("v.h")\n#define VALUE 22222\n#else\n#define VALUE 11111\n#endif'
    local folder, compile = project("nvcc", includes, {})
    assert.same({ 11111, true }, compile())
    t.write(folder .. "/v.h", "")
    assert.same({ 22222, true }, compile())
  end, t.has_nvcc(), "nvcc")

  test("of NVRTC follows CUDA_HOME, and edits to the headers there", function()
    local files = {}
    for home, value in pairs { a = 11111, b = 22222 } do
      files[home .. "/v.h"], files[home .. "/cuda_fp16.h"] = define(value), ' # include "v.h"'
    end
    local folder, compile = project("nvrtc", "#include <cuda_fp16.h>", files)
    t.ends(t.shell("mkdir A B && mv a A/include && mv b B/include", folder), 0)
    assert.same({ 11111, true }, compile { CUDA_HOME = folder .. "/A" })
    assert.same({ 22222, true }, compile { CUDA_HOME = folder .. "/B" })
    assert.same({ 11111, false }, compile { CUDA_HOME = folder .. "/A" })
    edit(folder .. "/A/include/v.h", 33333)
    assert.same({ 33333, true }, compile { CUDA_HOME = folder .. "/A" })
  end, t.toolkit, "the CUDA Toolkit")

  test("of NVRTC follows a header that is named only by one of the C library's stand-ins", function()
    local files = { ["A/include/cuda_fp16.h"] = "", ["A/include/cuda/std/climits"] = define(11111) }
    local folder, compile = project("nvrtc", "#include <limits.h>", files)
    assert.same({ 11111, true }, compile { CUDA_HOME = folder .. "/A" })
    edit(folder .. "/A/include/cuda/std/climits", 22222)
    assert.same({ 22222, true }, compile { CUDA_HOME = folder .. "/A" })
  end, t.toolkit, "the CUDA Toolkit")

  test("of NVRTC does not file a header's new text under its old one", function()
    local folder, compile = project("nvrtc", '#include "v.h"', { ["v.h"] = define(11111) })
    local save_after_scan = [[
      local native = require "gpulua.native"
      local compile = native.compile
      function native.compile(request)
        io.open("v.h", "w"):write("#define VALUE 22222\n"):close()
        return compile(request)
      end
    ]]
    t.write(folder .. "/s.lua", save_after_scan .. SCRIPT)
    assert.equal(22222, compile()[1])
    t.write(folder .. "/s.lua", SCRIPT)
    t.write(folder .. "/v.h", define(11111))
    assert.same({ { 11111, true }, { 11111, false } }, { compile(), compile() })
  end, t.toolkit, "the CUDA Toolkit")
end)

describe("the compile cache's limit #slow", function()
  local KIB = 1024

  local function compile(folder, size, values)
    local code = [[for value in os.getenv("VALUES"):gmatch("%d+") do
      local out = gpu.alloc("i32", 1)
      local source = "__global__ void k(int *x) { *x = " .. value .. "; }"
      gpu.kernel { source = source, name = "k" }:launch({ threads = 1 }, out)
      assert(out:at(0) == tonumber(value))
    end]]
    local env = { GPULUA_CACHE = folder, GPULUA_CACHE_SIZE = size, VALUES = values }
    return t.command { "-e", code, device = "host", env = env }
  end

  local function plant(folder, digit, bytes, age)
    local name = digit:rep(32)
    t.ends(t.shell(("truncate -s %d %s && touch -d '-%d hours' %s"):format(bytes, name, age, name), folder), 0)
  end

  test("is 1 GiB, and the entries that were used longest ago go first", function()
    local folder = t.folder { notes = ("x"):rep(KIB) }
    t.ends(t.shell(compile(folder, "", "1") .. " && touch -d '-9 days' *", folder), 0)
    local used = t.shell("ls", folder).out:match("%x+\n")
    for age, digit in ipairs { "a", "b", "c" } do
      plant(folder, digit, 400 * KIB * KIB, age)
    end
    t.ends(t.shell(compile(folder, "", "1 2"), folder), 0)
    local left = t.shell("ls", folder).out
    t.contains(left, used, "aaaaaaaa", "bbbbbbbb", "notes")
    assert.same({ 5 }, { select(2, left:gsub("\n", "")), left:find("cccccccc") })
  end)

  test("holds while several processes use the cache, and each gets its own kernels", function()
    local folder = t.folder()
    local command = compile(folder, "40KiB", "1 2 3 4 5 1 2")
    t.ends(t.shell(("%s & a=$!; %s && wait $a"):format(command, command), folder), 0)
    local bytes = tonumber(t.shell("cat * .[0-9a-f]* | wc -c", folder).out)
    assert.is_true(bytes > 0 and bytes <= 40 * KIB, bytes)
  end)

  test("must be a size", function()
    t.ends(t.shell(compile(t.folder(), "much", "1")), 2, "GPULUA_CACHE_SIZE must be")
  end)
end)
