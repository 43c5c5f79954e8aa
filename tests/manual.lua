-- The manual's pages, and the examples in them.
local t = require "support"

local manual = { pages = {}, TUTORIAL = "docs/tutorial.md" }

for page in t.shell("ls README.md docs/*.md", t.root).out:gmatch("[^\n]+") do
  manual.pages[page] = t.read(t.root .. "/" .. page)
end

-- The Lua of these pages needs a recording, so the specs in tests/record run it.
manual.NEEDS_GPU = { ["docs/energy.md"] = true }
manual.NEEDS_RECORDING = { ["docs/recordings.md"] = true, ["docs/tutorial-recording.md"] = true }

function manual.blocks(page, language)
  local found = {}
  for code in manual.pages[page]:gmatch("```" .. language .. "\n(.-)```") do
    found[#found + 1] = code
  end
  return found
end

-- Returns an example with less work for the host device, on which a GPU's sizes take most of the suite's time.
function manual.scaled(code)
  for old, new in pairs(t.on_gpu and {} or {
    ["1 << 24"] = "1 << 14",
    ["pow2%(14, 26, 2%)"] = "pow2(10, 14, 2)",
    ["experiments/bandwidth%.lua"] = "%0 --num_loops 1 --num_warm_up 1",
  }) do
    code = code:gsub(old, new)
  end
  return code
end

-- The tutorial's blocks, saved in order, are the script saxpy.lua.
manual.saxpy = table.concat(manual.blocks(manual.TUTORIAL, "lua"))

return manual
