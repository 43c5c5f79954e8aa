local console = require "console"
local t = require "support"
local test = t.tests(it, pending)

local TUTORIAL = "docs/tutorial.md"
local pages = {}
for page in t.shell("ls README.md docs/*.md", t.root).out:gmatch("[^\n]+") do
  pages[page] = t.read(t.root .. "/" .. page)
end

local function blocks(page, language)
  local found = {}
  for code in pages[page]:gmatch("```" .. language .. "\n(.-)```") do
    found[#found + 1] = code
  end
  return found
end

local tutorial = table.concat(blocks(TUTORIAL, "lua"))

local function has_no_error(printed, page)
  local rest = printed:gsub("gpulua: warning: ", "")
  assert.is_nil(rest:find("gpulua: "), page .. ": " .. printed)
end

describe("the docs", function()
  test("have Lua examples that run as scripts", function()
    local count = 0
    for page in pairs(pages) do
      for _, code in ipairs(page ~= TUTORIAL and blocks(page, "lua") or {}) do -- its own commands run that one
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
      for _, code in ipairs(blocks(page, "lua")) do
        has_no_error(repl:paste(code), page)
      end
    end
    assert.equal(0, repl:leave())
  end)

  test("have a tutorial that works as it is typed, with the kernel that it shows", function()
    local repl = console.start { device = t.device.id }
    local printed = repl:type(tutorial .. "print('the' .. ' end')\n"):await("the end")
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

  -- What make does is tested with the packages, and ssh needs another machine.
  test("have commands that run, and name real make targets", function()
    local results, makefile, count = t.results { { { n = 1 }, { median = 1 } } }, t.read(t.root .. "/Makefile"), 0
    local can_draw = t.shell("command -v gnuplot").status == 0
    for page in pairs(pages) do
      for _, code in ipairs(blocks(page, "sh")) do
        local files = { ["saxpy.lua"] = tutorial, ["a.jsonl"] = results, ["b.jsonl"] = results }
        files["new.jsonl"] = not code:find("--out new.jsonl", 1, true) and results or nil
        local folder = t.folder(files)
        for line in code:gmatch("[^\n]+") do
          local words, target = line:gsub("^build/", ""):match("^gpulua(.*)"), line:match("^make (%a+)")
          assert.is_truthy(words or target or line:find("^ssh "), page .. ": no test runs " .. line)
          assert.is_truthy(not target or not makefile or makefile:find("\n%.PHONY:[^\n]* " .. target .. "%s"), line)
          if words and (can_draw or not (words:find("%-%-out %w+%.svg") or words:find("%-%-out %w+%.html"))) then
            local result = t.shell("cp new.jsonl old.jsonl; " .. t.command {} .. words, folder)
            assert.equal(0, result.status, ("%s: %s: %s"):format(page, line, result.err))
            count = count + 1
          end
        end
      end
    end
    assert.is_true(count >= 10)
  end)

  test("link only to pages and headings that exist, and the README to every page", function()
    for page, text in pairs(pages) do
      assert.is_truthy(page == "README.md" or pages["README.md"]:find("(" .. page .. ")", 1, true), page)
      for file, anchor in text:gsub("```.-```", ""):gmatch("%]%(([%w/.-]*)#?([%w-]*)%)") do
        local path = file == "" and page or (page:match(".*/") or "") .. file
        local anchors = { [""] = true }
        for heading in ("\n" .. assert(t.read(t.root .. "/" .. path), page .. ": " .. file)):gmatch("\n#+ ([^\n]*)") do
          anchors[heading:lower():gsub("[^%w -]", ""):gsub(" ", "-")] = true
        end
        assert.is_true(anchors[anchor], ("%s: %s#%s"):format(page, file, anchor))
      end
    end
  end)

  test("and the stubs have every function and field, and no others", function()
    local stubs, help = require "gpulua.repl.annotations", require "gpulua.repl.help"
    local classes = { gpu = gpu }
    for kind, members in pairs(require("gpulua.native").members()) do
      classes[help.class_named(kind)] = members
    end
    for class, members in pairs(classes) do
      local declared, real = {}, {}
      for _, entry in ipairs { stubs[class], stubs[stubs[class].parent] } do
        for _, field in ipairs(entry.fields) do
          declared[field.name] = "field"
        end
        for _, member in ipairs(entry.functions) do
          declared[member.name:match("[%w_]+$")] = member.about ~= "" and "function" or "undescribed"
        end
      end
      for name, member in pairs(members) do
        real[name] = type(member) == "function" and "function" or "field"
        local mention = class == "gpu" and "gpu%." or real[name] == "function" and ":" or "`"
        assert.is_truthy(pages["docs/api.md"]:find(mention .. name .. "%f[^%w_]"), "not in the reference: " .. name)
      end
      assert.same(real, declared, class)
    end
  end)

  test("and the man page have every command and flag of --help", function()
    local man, count = t.read(t.root .. "/docs/gpulua.1"):gsub("\\%-", "-"), 0
    local help, manual = t.run({ "--help" }).out, pages["docs/command-line.md"] .. pages["docs/reports.md"]
    for _, pattern in ipairs { "[ []%f[-](%-[-%l]+)", "\n +gpulua (%l+) " } do
      for word in help:gmatch(pattern) do
        t.contains(man, word)
        t.contains(manual, word)
        count = count + 1
      end
    end
    assert.is_true(count > 20)
  end)
end)
