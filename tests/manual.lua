-- The manual's pages, and the examples in them.
local t = require "support"

local manual = { pages = {}, TUTORIAL = "docs/tutorial.md" }

for page in t.shell("ls README.md docs/*.md", t.root).out:gmatch("[^\n]+") do
  manual.pages[page] = t.read(t.root .. "/" .. page)
end

function manual.blocks(page, language)
  local found = {}
  for code in manual.pages[page]:gmatch("```" .. language .. "\n(.-)```") do
    found[#found + 1] = code
  end
  return found
end

-- The tutorial's blocks, saved in order, are the script saxpy.lua.
manual.saxpy = table.concat(manual.blocks(manual.TUTORIAL, "lua"))

return manual
