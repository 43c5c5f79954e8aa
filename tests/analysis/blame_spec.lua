local t = require "support"
local conclusion = require "gpulua.analysis.explain.conclusion"
local test = t.tests(it, pending)

-- Explains a kernel from a sketch. A row is { its line or lines, its text, its samples, its SASS metrics }, or a label.
-- A line is a number in /k.cu, or "FILE:LINE".
local function explained(rows, lines)
  local text, samples, metrics, offset = { ' .section .text.k,"ax",@progbits', "k:" }, {}, {}, 0
  for _, row in ipairs(rows) do
    if type(row) == "string" then
      text[#text + 1] = row .. ":"
    else
      for _, place in ipairs(type(row[1]) == "table" and row[1] or { row[1] or nil }) do
        local file, line = tostring(place):match("^(.*):(%d+)$")
        text[#text + 1] = ('\t//## File "%s", line %s'):format(file or "/k.cu", line or place)
      end
      text[#text + 1] = ("  /*%04x*/  %s ;"):format(offset, row[2])
      samples[offset], metrics[offset], offset = row[3], row[4], offset + 16
    end
  end
  local listing = { text = table.concat(text, "\n"), symbols = { "k" }, asked = { "k" }, lines = lines or {} }
  local found = { median = 1, warnings = {} }
  conclusion.add(found, {
    launches = {},
    samples = { { symbol = "k", cubin = 1, counts = samples } },
    metrics = { { symbol = "k", cubin = 1, counts = metrics } },
    listings = { listing },
  }, nil, "no counters")
  return found
end

local function percents(rows)
  local shares = {}
  for _, line in ipairs(explained(rows).lines) do
    shares[line.line] = math.floor(100 * line.share + 0.5)
  end
  return shares
end

local WAITS, LOAD = { long_scoreboard = 100 }, "LDG.E R4, desc[UR4][R2.64]"

describe("a sample is blamed", function()
  test("on the load that it waits for, and not on a nearer one", function()
    local rows = { { 1, LOAD }, { 2, "LDG.E R5, desc[UR4][R6.64]" }, { 3, "FADD R0, R4, R4", WAITS } }
    assert.same({ [1] = 100 }, percents(rows))
    local found = explained(rows)
    assert.same({ 1, 0, 0, 1 }, { found.instructions[1].share, found.instructions[1].sampled,
      found.instructions[3].share, found.instructions[3].sampled })
    assert.same({ "/k.cu", "long_scoreboard" }, { found.lines[1].file, found.lines[1].stall })
  end)

  test("on a wide load for any of its registers", function()
    assert.same({ [1] = 100 }, percents {
      { 1, "LDG.E.128 R4, desc[UR4][R2.64]" }, { 2, "LDG.E R8, desc[UR4][R2.64]" }, { 3, "FADD R0, -|R7|, RZ", WAITS },
    })
  end)

  test("on no load whose register only lies near an operand", function()
    for _, use in ipairs { "HFMA2.MMA R0, R4, R4, RZ", "SHF.L.U64.HI R0, R4, 0x2, RZ" } do
      assert.same({ [1] = 100 }, percents { { 1, LOAD }, { 2, "LDG.E R5, desc[UR4][R2.64]" }, { 3, use, WAITS } })
    end
  end)

  test("on several loads by their sectors", function()
    assert.same({ [1] = 80, [2] = 20 }, percents {
      { 1, LOAD, nil, { sectors = 32 } },
      { 2, "LDG.E R5, desc[UR4][R6.64]", nil, { sectors = 8 } },
      { 3, "FADD R0, R4, R5", WAITS },
    })
  end)

  test("on no load whose value has been used or replaced since", function()
    for _, between in ipairs { "FMUL R9, R4, R4", "MOV R4, RZ" } do
      assert.same({ [2] = 100 }, percents {
        { 1, LOAD }, { 2, "LDG.E R5, desc[UR4][R6.64]" }, { 3, between }, { 4, "FADD R0, R4, R5", WAITS },
      })
    end
  end)

  test("around a loop, and along both sides of a branch", function()
    assert.same({ [1] = 10, [3] = 90 }, percents {
      { 1, LOAD, nil, { executed = 1 } },
      ".L_x_1",
      { 2, "FADD R0, R0, R4", WAITS },
      { 3, LOAD, nil, { executed = 9 } },
      { 4, "@P0 BRA `(.L_x_1)" },
    })
    assert.same({ [2] = 75, [4] = 25 }, percents {
      { 1, "@P0 BRA `(.L_x_1)" },
      { 2, LOAD, nil, { executed = 3 } },
      { 3, "BRA `(.L_x_2)" },
      ".L_x_1",
      { 4, LOAD, nil, { executed = 1 } },
      ".L_x_2",
      { 5, "FADD R0, R4, R4", WAITS },
    })
  end)

  test("on the kind of instruction that its stall names", function()
    assert.same({ [1] = 25, [2] = 75 }, percents {
      { 1, LOAD }, { 2, "LDS R5, [R1]" }, { 3, "FADD R0, R4, R5", { long_scoreboard = 100, short_scoreboard = 300 } },
    })
    assert.same({ [1] = 100 }, percents { { 1, "BAR.SYNC 0x0" }, { 2, "MOV R0, RZ", { barrier = 100 } } })
    assert.same({ [1] = 100 }, percents {
      { 1, "ATOMG.E.ADD PT, R4, desc[UR4][R2.64], R5" }, { 2, "LDG.E R6, [R2.64]" }, { 3, "IADD3 R0, R4, RZ", WAITS },
    })
  end)

  test("on an asynchronous copy, which writes no register", function()
    assert.same({ [1] = 100 }, percents {
      { 1, "LDGSTS.E [R0], desc[UR4][R2.64]" }, { 2, "LDGDEPBAR" }, { 3, "DEPBAR.LE SB0, 0x0", WAITS },
    })
  end)

  test("on the stores, when a warp drains after its end", function()
    assert.same({ [1] = 100 }, percents {
      { 1, "STG.E desc[UR4][R2.64], R4", nil, { executed = 1 } },
      { 2, "EXIT" },
      { 2, "BRA `(.L_x_0)", { drain = 100 } },
    })
  end)

  test("on whatever is issued, when it waits for its turn", function()
    assert.same({ [1] = 1, [2] = 99 }, percents {
      { 1, "MOV R0, RZ", { not_selected = 100 }, { executed = 1 } },
      { 2, "FFMA R0, R0, R0, R0", nil, { executed = 99 } },
    })
  end)

  test("on its own instruction, if no cause is found", function()
    assert.same({ [2] = 100 }, percents { { 1, "MOV R4, RZ" }, { 2, "FADD R0, R4, R4", WAITS } })
  end)
end)

describe("two kernels that call one function", function()
  test("each keep their own blame in it", function()
    local kernel_profile = require "gpulua.analysis.explain.kernel_profile"
    local function section(name, text)
      return (' .section .text.%s,"ax",@progbits\n%s:\n  /*0000*/  %s ;\n'):format(name, name, text)
    end
    local text = section("a", "CALL.ABS `(f)") .. section("b", "CALL.ABS `(f)") .. section("f", "MOV R0, RZ")
    local function sampled(symbol, samples) return { symbol = symbol, cubin = 1, counts = { [0] = samples } } end
    local inspection = {
      samples = { sampled("a", { not_selected = 100 }), sampled("f", { selected = 1 }) },
      metrics = {},
      listings = { { text = text, symbols = { "a", "b", "f" }, asked = { "a", "b", "f" } } },
    }
    local first, second = kernel_profile.of(inspection, 1, "a"), kernel_profile.of(inspection, 1, "b")
    assert.same({ selected = 1, not_selected = 100 }, first.instructions[2].blamed)
    assert.same({ selected = 1 }, second.instructions[2].blamed)
  end)
end)

describe("an instruction is charged", function()
  local HEADER = "/opt/cuda/targets/x86_64-linux/include/intrinsics.hpp"

  test("to the user's innermost line, with the functions on either side", function()
    local names = {
      { file = HEADER, line = 9, file_size = 0, name = "_INTERNAL_1a_4_k_cu_2b::__ldg" },
      { file = "/k.cu", line = 3, file_size = 0, name = "float mine::helper<4>" },
    }
    local line = explained({ { { HEADER .. ":9", 3, 12 }, LOAD }, { 13, "FADD R0, R4, R4", WAITS } }, names).lines[1]
    assert.same({ "/k.cu", 3, "__ldg", "mine::helper" }, { line.file, line.line, line.callee, line.within })
  end)

  test("to CUB's line and not the toolkit's, in a kernel of CUB's", function()
    local cub = "/opt/cuda/targets/x86_64-linux/include/cccl/cub/agent.cuh"
    local line = explained({ { { HEADER .. ":9", cub .. ":5", cub .. ":70" }, LOAD, WAITS } }).lines[1]
    assert.same({ cub, 5 }, { line.file, line.line })
  end)

  test("to the calls of a function that has no source, even a recursive one", function()
    local found = explained {
      { 1, "CALL.REL.NOINC `($k$_Z6dividef)", nil, { executed = 3 } },
      { 2, "CALL.REL.NOINC `($k$_Z6dividef)", nil, { executed = 1 } },
      { 3, "EXIT" },
      "$k$_Z6dividef",
      { false, "DFMA R0, R0, R0, R0", { wait = 100 } },
      { false, "@P0 CALL.REL.NOINC `($k$_Z6dividef)" },
    }
    assert.same({ 1, 2 }, t.column(found.lines, "line"))
    assert.same({ "divide", "divide" }, t.column(found.lines, "callee"))
    assert.near(0.75, found.lines[1].share, 0.001)
  end)

  test("to the first call, through a deep chain of them", function()
    local rows = { { 1, "CALL.REL.NOINC `(f1)" } }
    for depth = 1, 40 do
      local call = { false, ("CALL.REL.NOINC `(f%d)"):format(depth + 1), { wait = 1 } }
      table.move({ "f" .. depth, call, call, call }, 1, 4, #rows + 1, rows)
    end
    assert.same({ [1] = 100 }, percents(rows))
  end)

  test("to a user's header, whatever its folder is called", function()
    local header = "/home/me/cuda-work/include/h.h"
    assert.equal(header, explained({ { { header .. ":2", 9 }, LOAD, WAITS } }).lines[1].file)
  end)

  test("to itself, where there is no source", function()
    local found = explained { { false, LOAD }, { false, "FADD R0, R4, R4", WAITS } }
    assert.same({ { offset = 0, text = LOAD, share = 1, stall = "long_scoreboard" } }, found.lines)
    t.contains(found.verdict, "100%, goes to instruction 0x0000.")
  end)

  test("to a line with its text, unless its file has changed since it was compiled", function()
    local text = "\xEF\xBB\xBFfirst\r\n\t second \xE9 \r\n"
    local path = t.folder { ["k.cu"] = text } .. "/k.cu"
    local function text_with(size)
      local found = explained({ { path .. ":2", LOAD, WAITS } }, { { file = path, line = 2, file_size = size } })
      return found.lines[1].text
    end
    assert.same({ "second \\xE9", "second \\xE9" }, { text_with(#text), text_with(0) })
    assert.is_nil(text_with(#text + 1))
  end)

  test("nowhere, if the kernel has too few samples", function()
    local found = explained { { 1, LOAD, { wait = 99 } } }
    assert.is_nil(found.lines)
    t.contains(t.warning(found, "lines"), "only 99 samples")
  end)
end)
