local t = require "support"
local test = t.tests(it, pending)

describe("a handle", function()
  test("of every kind names its own context, until it is closed", function()
    local ctx = t.own(t.device:new_context())
    local module = ctx:module { source = "__global__ void k() {}" }
    local kernel, stream, flow = module:kernel "k", ctx:stream(), ctx:tasks()
    local bound = kernel:bind(t.ONE)
    local session = ctx:counters({ "PAPI_TOT_INS" }, { optional = true })
    local buffer, graph = ctx:alloc("u8", 1), ctx:capture(bound)
    local token, event = flow:token(), stream:record()
    for _, handle in ipairs { session, buffer, graph, token, flow, event, stream, bound, kernel, module } do
      assert.is_true(rawequal(ctx, handle.context), tostring(handle))
      handle:close()
      t.raises(function() return handle.context end, "is closed")
    end
  end)
end)
