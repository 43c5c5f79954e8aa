local console = require "console"
local manual = require "manual"
local t = require "support"
local test = t.tests(it, pending)

local pages, blocks, TUTORIAL = manual.pages, manual.blocks, manual.TUTORIAL

local function examples(page)
  local can_run = not manual.NEEDS_RECORDING[page] and (t.on_gpu or not manual.NEEDS_GPU[page])
  return can_run and blocks(page, "lua") or {}
end

local function has_no_error(printed, page)
  local rest = printed:gsub("gpulua: warning: ", "")
  assert.is_nil(rest:find("gpulua: "), page .. ": " .. printed)
end

describe("the docs #slow", function()
  test("have Lua examples that run as scripts", function()
    local count = 0
    for page in pairs(pages) do
      for _, code in ipairs(page ~= TUTORIAL and examples(page) or {}) do -- its own commands run that one
        local result = t.run { t.folder { ["example.lua"] = code } .. "/example.lua" }
        assert.equal(0, result.status, page .. ": " .. result.err)
        count = count + 1
      end
    end
    assert.is_true(count >= 10)
  end)

  test("have Lua examples that can all be pasted into one REPL", function()
    local repl = console.start { device = t.device.id }
    for page in pairs(pages) do
      for _, code in ipairs(examples(page)) do
        has_no_error(repl:paste(manual.scaled(code)), page)
      end
    end
    assert.equal(0, repl:leave())
  end)

  test("have a tutorial that works as it is typed, with the kernel that it shows", function()
    local repl = console.start { device = t.device.id }
    local printed = repl:type(manual.saxpy .. "print('the' .. ' end')\n"):await("the end")
    has_no_error(printed, TUTORIAL)
    t.contains(printed, "saxpy(float, float const*", "7, 7, 7", "histogram", "ratio", "saxpy on ", "block=256")
    if t.can_count("dram__bytes_read.sum") then
      assert.near(1, tonumber(printed:match("read ([%d.]+) times")), 0.02)
    end
    assert.same({ t.read(t.root .. "/kernels/saxpy.cu") }, blocks(TUTORIAL, "cuda"))
  end)

  test("show a C module that builds, and that works with the script beside it", function()
    assert.same({ t.read(t.root .. "/tests/native/bytes.c") }, blocks("docs/libraries.md", "c"))
    local files = { ["s.lua"] = blocks("docs/libraries.md", "lua")[1] }
    files["bytes.so"] = t.read(t.root .. "/build/tests/bytes.so")
    t.ends(t.run { t.folder(files) .. "/s.lua" }, 0, table.unpack(t.on_gpu and { "GB/s", "\n7\n" } or {}))
  end, package.searchpath("bytes", package.cpath), "the CUDA runtime")
end)
