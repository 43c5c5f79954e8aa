local t = require "support"
local test = t.tests(it, pending)

local CHECK = t.root .. "/scripts/layers.py"
local can_check = t.read(CHECK) and t.shell("command -v python3").status == 0

local function check(files) return t.shell(t.quote(CHECK) .. " " .. t.quote(t.folder(files))) end

describe("the layer check", function()
  local function checking(name, body) test(name, body, can_check, "a checkout and Python") end

  checking("takes uses of a folder itself and of those below it", function()
    local result = check {
      ["src/core/graph/a.c"] = '#include "core/graph/b.h"\n#include "core/memory/c.h"\n#include <stdio.h>\n',
      ["src/backend/cuda/a.c"] = '#include "backend/backend.h"\n#include "cupti/activity.h"\n',
      ["lua/gpulua/util/a.lua"] = 'require "gpulua.native" require "gpulua.util.b"',
      ["lua/gpulua/api/a.lua"] = 'require("gpulua.views." .. kind)',
    }
    assert.same({ 0, "" }, { result.status, result.err })
  end)

  checking("names the line of each use that points upward #slow", function()
    for file, case in pairs {
      ["src/core/a.c"] = { '\n#include "core/graph/b.h"', ":2: core/graph/b.h is in core/graph", "above core\n" },
      ["src/base/a.h"] = { '#  include "../cli/b.h"', ":1: ../cli/b.h must be named from src/" },
      ["src/counters/a.c"] = { "#include <cupti_activity.h>", ":1: cupti_activity.h is only for src/cupti/" },
      ["src/measure/a.c"] = { "#include <lua.h>", ":1: lua.h is only for" },
      ["src/new/a.c"] = { "", ": its folder is in no layer" },
      ["lua/gpulua/util/a.lua"] = { "\n\nlocal function f() return require('gpulua.cli.main') end", ":3: cli/main" },
      ["lua/gpulua/results/a.lua"] = { 'require("gpulua.views." .. kind)', ":1: views/ is in views" },
      ["lua/experiments/a.lua"] = { 'require "gpulua.util.units"', ":1: util/units is private" },
    } do
      t.ends(check { [file] = case[1] }, 1, file .. case[2], case[3])
    end
  end)
end)
