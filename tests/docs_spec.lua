local t = require "support"
local test = t.tests(it, pending)

describe("the docs", function()
  test("have Lua examples that run", function()
    local examples = 0
    for page in t.shell("ls README.md docs/*.md", t.root).out:gmatch("[^\n]+") do
      for code in t.read(t.root .. "/" .. page):gmatch("```lua\n(.-)```") do
        local result = t.run { t.folder { ["example.lua"] = code } .. "/example.lua" }
        assert.equal(0, result.status, page .. ": " .. result.err)
        examples = examples + 1
      end
    end
    assert.is_true(examples >= 5)
  end)

  test("and the stubs name every function of the module and of each handle", function()
    local stubs, reference = t.read(t.root .. "/lua/stubs/gpulua.lua"), t.read(t.root .. "/docs/api.md")
    local function covered(name, declaration)
      assert.is_truthy(stubs:find(declaration, 1, true) or stubs:find("@field " .. name .. " "), "no stub: " .. name)
      assert.is_truthy(reference:find("[`.:]" .. name .. "%f[^%w_]"), "not in the reference: " .. name)
    end
    for name in pairs(gpu) do
      covered(name, "function gpu." .. name .. "(")
    end
    local stream, module = t.own(gpu.stream()), t.own(gpu.module { source = t.SPIN })
    for class, handle in pairs {
      Device = t.device,
      Context = gpu.context(),
      Stream = stream,
      Event = t.own(stream:record()),
      Buffer = t.alloc("u8", 1),
      Module = module,
      Kernel = t.own(module:kernel("spin")),
      Session = t.own(gpu.counters({ "dram__bytes_read.sum" }, { optional = true })),
    } do
      local members = select(2, debug.getupvalue(debug.getmetatable(handle).__tostring, 2))
      for name in pairs(members) do
        covered(name, ("function %s:%s("):format(name == "close" and "Handle" or class, name))
      end
      for name in stubs:gmatch("function " .. class .. ":([%w_]+)") do
        assert.is_function(members[name], name)
      end
    end
  end)
end)
