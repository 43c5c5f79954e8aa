-- Scripts, kernels and results files give the same, however they were saved and wherever they are run.
local t = require "support"
local test = t.tests(it, pending)

local FORMS = {
  ["CRLF"] = function(text) return (text:gsub("\n", "\r\n")) end,
  ["a byte-order mark"] = function(text) return "\xEF\xBB\xBF" .. text end,
  ["no last line feed"] = function(text) return text:sub(1, -2) end,
}

-- Forms that gpulua does not read, and what its refusal says.
local REFUSED = {
  ["UTF-16"] = { save = function(text) return "\xFF\xFE" .. text:gsub(".", "%0\0") end, advice = "save it as UTF-8" },
  ["lone carriage returns"] = { save = function(text) return (text:gsub("\n", "\r")) end, advice = "LF or CRLF" },
}

local FILES = {
  ["mon essai.lua"] = [==[
#!/usr/bin/env gpulua
-- Größe, in two
-- lines.
local opt = gpu.options { { "scale", default = 0.5 } }
local label = require "étiquette"
local kernel = gpu.kernel { file = "noyau à moi.cu", defines = { SCALE = opt.scale } }
gpu.sweep { name = "größe", metric = "v", better = "lower", axes = { { x = gpu.range(0.5, 1.5, 0.5) } },
run = function(p)
  local out <close> = gpu.alloc("f64", 2)
  kernel:launch({ threads = 1 }, out, p.x)
  return { v = out:at(0), line = out:at(1), label = label, text = [[a
b]] }
end }
]==],
  ["étiquette.lua"] = "#!/usr/bin/env gpulua\n-- é\nreturn [[é\nè]]\n",
  ["noyau à moi.cu"] = [[
// é
#include "en-tête 1.h"
__global__ void compute(double *out, double x) { // é
  out[0] = SUM(x * (SCALE)), out[1] = __LINE__;
}
]],
  ["en-tête 1.h"] = "#pragma once\n// é\n#define SUM(x) \\\n  (x + 0.125)\n",
}

local CSV = [[
sweep,device,status,x,v,label,line,text,reason
größe,host,ok,0.5,0.375,"é
è",4,"a
b",
größe,host,ok,1,0.625,"é
è",4,"a
b",
größe,host,ok,1.5,0.875,"é
è",4,"a
b",
]]

local function project(save, folder)
  folder = folder or t.folder { ["mes données (1)/été"] = "" } .. "/mes données (1)"
  for name, text in pairs(FILES) do
    t.write(folder .. "/" .. name, save(text))
  end
  return folder
end

-- Runs the project from the folder above it, and checks its rows.
local function run(folder, words)
  words.folder, words.device = folder .. "/..", "host"
  for i, word in ipairs { "mes données (1)/mon essai.lua", "--out", "résultat 1.jsonl", "--out", "r.csv" } do
    table.insert(words, i, word)
  end
  local result = t.ends(t.run(words), 0)
  assert.equal(CSV, t.read(folder .. "/../r.csv"))
  return result, folder .. "/../résultat 1.jsonl"
end

describe("a script with a module, a kernel and a header", function()
  for _, name in ipairs(require("gpulua.util.check").sorted_keys(FORMS)) do
    test("runs the same, and is the same to --resume, with " .. name, function()
      local folder = project(FORMS[name])
      local _, path = run(folder, {})
      t.ends(t.run { folder .. "/mon essai.lua", "--help", device = "host" }, 0, "Größe, in two\nlines.")
      if name ~= "no last line feed" then
        run(project(tostring, folder), { "--resume" })
        assert.same({ 3, 3 }, { #t.records(path, "source"), #t.records(path, "row") })
      end
    end)

    test("loads a module every way, in a worker too, with " .. name, function()
      local code = [[local path = "étiquette.lua"
        gpu.parallel_for(1, 1, function() io.write((require "étiquette")) end)
        io.write(dofile(path), loadfile(path)())]]
      assert.equal(("é\nè"):rep(3), t.ends(t.run { "-e", code, folder = project(FORMS[name]), device = "host" }, 0).out)
    end)

    test("compiles for a GPU with " .. name, function()
      local spec = { file = project(FORMS[name]) .. "/noyau à moi.cu", defines = { SCALE = 0.5 }, arch = "sm_90" }
      t.contains(gpu.compile(spec).ptx, "0d3FC0000000000000") -- the header's 0.125
    end, t.toolkit, "the CUDA toolkit")
  end

  test("finds each of its headers once and from the right folder, when some have a byte-order mark", function()
    local folder = t.folder {
      ["k.cu"] = [[#include "one/a.h"
        #include <two/a.h>
        #include "once.h"
        __global__ void k(int *x) { *x = 1000 * ONE + TWO + sizeof(Once); }]],
      ["one/a.h"] = '#include "value.h"\n#include "../once.h"\n#include <stdint.h>\n',
      ["one/value.h"] = "\xEF\xBB\xBF#define ONE 7\n#ifdef WRONG\nwrong\n#endif\n",
      ["two/a.h"] = '\xEF\xBB\xBF#include "value.h"\n',
      ["two/value.h"] = "#define TWO 50\n",
      ["once.h"] = "\xEF\xBB\xBF#pragma once\nstruct Once { int x; };\n",
    }
    local spec = { file = folder .. "/k.cu", arch = "sm_90" }
    t.contains(gpu.compile(spec).ptx, "7054")
    spec.defines = { WRONG = true }
    t.raises(function() gpu.compile(spec) end, "/one/value.h(3)")
  end, t.toolkit, "the CUDA toolkit")

  test("is found under ~/ and piped to the REPL", function()
    local folder = project(FORMS.CRLF)
    t.ends(t.run { "~/mon essai.lua", device = "host", env = { HOME = folder } }, 0, "0.8750")
    t.write(folder .. "/typed", "-- a\r\nlocal a = 20 -- b\r\na + 1\r\n")
    assert.equal("21\n", t.ends(t.shell(t.command { "-i", device = "host" } .. " <typed", folder), 0).out)
  end)

  for form_name, form in pairs(REFUSED) do
    test("is refused by name, and so is the REPL's input, with " .. form_name, function()
      local folder = project(tostring)
      for _, name in ipairs { "en-tête 1.h", "noyau à moi.cu", "étiquette.lua", "mon essai.lua" } do
        t.write(folder .. "/" .. name, form.save(FILES[name]))
        local result = t.run { folder .. "/mon essai.lua", device = "host" }
        t.ends(result, name == "mon essai.lua" and 2 or 1, name .. " ", form.advice)
      end
      local piped = t.shell(t.command { "-i", device = "host" } .. " <étiquette.lua", folder)
      t.ends(piped, 2, "the standard input ", form.advice)
    end)
  end
end)

describe("a results file", function()
  test("is reported, compared, merged and resumed the same however it was saved, or refused and left alone", function()
    local folder = project(tostring)
    local _, path = run(folder, {})
    local clean = t.read(path)
    local function views()
      t.ends(t.run { "merge", path, "--out", folder .. "/m.jsonl", "--overwrite" }, 0, "merged 3 rows")
      local compared = t.ends(t.run { "compare", path, folder .. "/m.jsonl" }, 0, "3 same")
      return { t.ends(t.run { "report", path }, 0).out, compared.out, t.read(folder .. "/m.jsonl") }
    end
    local wanted = views()
    for name, save in pairs(FORMS) do
      t.write(path, save(clean))
      assert.same(wanted, views(), name)
      t.write(path, save(clean:match('^(.*\n){"record":"row"')))
      run(folder, { "--resume" })
      assert.same(wanted[2], views()[2], name)
    end
    for _, form in pairs(REFUSED) do
      t.write(path, form.save(clean))
      t.ends(t.run { "report", path }, 2, "1.jsonl:1: ", form.advice)
      t.ends(t.run { folder .. "/mon essai.lua", "--out", path, "--resume", device = "host" }, 2, form.advice)
      assert.equal(form.save(clean), t.read(path))
    end
  end)
end)

describe("a table", function()
  local function printed(letter)
    local rows = { { { name = "caf" .. letter }, { v = 1 } }, { { name = "tea" }, { v = 2 } } }
    return t.ends(t.run { "report", "r.jsonl", folder = t.folder { ["r.jsonl"] = t.results(rows) } }, 0, letter).out
  end

  test("gives an accent the same room in one character or in two", function()
    assert.equal(printed "é", (printed("e\u{301}"):gsub("e\u{301}", "é")))
  end)

  test("gives a wide character two cells", function()
    for _, wide in ipairs { "茶", "차", "Ａ", "🍵", "⌚", "か\u{3099}" } do
      assert.equal(printed "zz", (printed(wide):gsub(wide, "zz")))
    end
  end)
end)

describe("a locale with a decimal comma", function()
  -- Made here, since a machine may have none.
  local locales = t.folder {
    numbers = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3;3\nEND LC_NUMERIC\n',
    letters = "<code_set_name> ANSI_X3.4-1968\nCHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n",
  }
  t.shell("localedef --force -f ./letters -i ./numbers ./comma", locales)
  local env = { LOCPATH = locales, LC_ALL = "comma" }
  local has_comma = t.shell('env LOCPATH="$PWD" LC_ALL=comma printf %.1f 1', locales).out == "1,0"

  test("changes no result, table or plot", function()
    local folder = project(tostring)
    local plain, path = run(folder, {})
    t.ends(t.run { "report", path, "--out", folder .. "/plain.svg" }, 0)
    assert.equal(plain.out, run(folder, { "--overwrite", "--scale", "0.5", "--axis", "x=0.5,1,1.5", env = env }).out)
    t.ends(t.run { "report", path, "--out", folder .. "/comma.svg", env = env }, 0)
    assert.equal(t.read(folder .. "/plain.svg"), t.read(folder .. "/comma.svg"))
  end, has_comma and t.shell("command -v gnuplot").status == 0, "localedef and gnuplot")

  test("changes none when the script asks for it, either", function()
    local folder = project(function(text)
      return (text:gsub("local opt", "print(os.setlocale '', os.setlocale('', 'numeric')) %0"))
    end)
    for _, mode in ipairs { "--overwrite", "--in-process" } do
      t.contains(run(folder, { "--overwrite", mode, env = env }).out, "comma\tnil\tgpulua keeps numbers", "0.3750")
    end
  end, has_comma, "localedef")
end)
