local t = require "support"
local test = t.tests(it, pending)
local timing = require "measure.timing"

local STEP = "__global__ void step(long long *x, int by) { *x = *x * 10 + by; }"

local function edges_of(flow) return select(2, t.drawing(flow:dot())) end

describe("a flow's order", function()
  test("has readers wait for the last writer, and a writer for all since", function()
    local flow, a = t.own(gpu.tasks()), t.alloc("i32", 4)
    for _, access in ipairs { "read", "write", "read", "read", "rw", "write", "read" } do
      flow:task { [access] = { a } }
    end
    assert.same({ "1>2", "2>3", "2>4", "3>5", "4>5", "5>6", "6>7" }, edges_of(flow))
    assert.same({ 7, 0, "graph", gpu.context() }, { #flow, flow.operations, flow.backend, flow.context })
    flow()
  end)

  test("goes by bytes, whatever the handle #slow", function()
    local module = t.own(gpu.module { source = "__device__ int table[4]; __global__ void k() { table[0] = 1; }" })
    local flow, words = t.own(gpu.tasks()), t.own(module:global("table"))
    local bytes = t.own(module:global("table", "u8"))
    flow:task { write = { t.own(words:slice(0, 1)) } }
    flow:task { write = { t.own(words:slice(1, 3)) } }
    flow:task { write = t.own(bytes:slice(4, 0)) }
    flow:task { read = t.own(bytes:slice(3, 1)) }
    flow:task { read = t.own(t.own(bytes:slice(1, 8)):slice(2, 2)) }
    assert.same({ "1>4", "1>5", "2>5" }, edges_of(flow))
  end)

  test("follows tokens, and a task that reads what it writes", function()
    local flow, a = t.own(gpu.tasks()), t.alloc("i32", 4)
    local turn, other = t.own(flow:token("turn")), t.own(flow:token())
    flow:task({ rw = { turn } }):task({ write = { other } }):task { read = { turn, a, a }, write = { a } }
    flow:task({ read = { turn } }):task({ read = { a } }):task { write = { turn, other } }
    assert.same({ "1>3", "1>4", "2>6", "3>5", "3>6", "4>6" }, edges_of(flow))
    assert.same({ "turn", "token 'turn'", "token" }, { turn.name, tostring(turn), tostring(other) })
  end)

  test("is not confused by memory that is closed and given out again", function()
    local flow = t.own(gpu.tasks())
    for _ = 1, 20 do
      local a <close> = gpu.alloc("u8", 4096)
      local turn <close> = flow:token()
      flow:task { write = { a, turn } }
    end
    assert.same({}, edges_of(flow))
  end)
end)

describe("a flow's drawing", function()
  local NAMES = { 'say "hi"', "back\\slash\\N\\", "two\nlines", "<b>&amp;", "naïve", "bad\xE9\1", "twin", "twin" }

  local function named()
    local flow = t.own(gpu.tasks())
    local turn = t.own(flow:token())
    for _, name in ipairs(NAMES) do
      flow:task { name = name, rw = turn }
    end
    return flow:task({ rw = turn }):task { name = ("\1"):rep(1000) }
  end

  test("has a node for each task, with its name as text", function()
    local labels, edges = t.drawing(named():dot())
    assert.same({ 'say \\"hi\\"', "twin", "task 9", 8 }, { labels[1], labels[8], labels[9], #edges })
  end)

  test("is drawn by Graphviz with those names", function()
    local drawn = t.shell("dot -Tsvg f.dot", t.folder { ["f.dot"] = named():dot() })
    t.ends(drawn, 0, ">say &quot;hi&quot;<", ">back\\slash\\N\\<")
    t.contains(drawn.out, ">two<", ">lines<", ">&lt;b&gt;&amp;amp;<", ">naïve<")
    t.contains(drawn.out, ">bad\\xE9\\x01<")
    assert.equal("", drawn.err)
  end, t.shell("command -v dot").status == 0, "Graphviz")

  test("has a limit, which running has not", function()
    local flow, a = t.own(gpu.tasks()), t.alloc("u8", 2001)
    for i = 0, 2000 do
      flow:task { write = t.own(a:slice(i, 1)) }
    end
    for _ = 0, 2000 do
      flow:task { read = a }
    end
    t.raises(function() flow:dot() end, "more than 4000000 edges")
  end)
end)

describe("flow:task", function()
  test("names what is wrong, and adds nothing", function()
    local flow, a, closed = t.own(gpu.tasks()), t.alloc("u8", 1), gpu.alloc("u8", 1)
    closed:close()
    local far = t.busy(0, t.own(t.device:new_context()))
    for _, case in ipairs {
      { nil, "the task must be a table" },
      { { raed = { a } }, "did you mean 'read'" },
      { { read = { a, 5 } }, "read[2] must be an open buffer or token, got 5" },
      { { write = "a" }, "write must be a list" },
      { { rw = { closed } }, "rw[1]", "closed" },
      { { rw = { x = a } }, "rw must be a list" },
      { { rw = { t.own(t.own(gpu.tasks()):token()) } }, "another flow" },
      { { run = a }, "run must be" },
      { { run = far }, "another context than the flow" },
      { { name = 5 }, "name must be a string" },
      { { name = ("x"):rep(1001) }, "the limit is 1000" },
      { { write = a, run = function() a:fill(1):at(0) end }, "only records work" },
    } do
      t.raises(function() flow:task(case[1]) end, table.unpack(case, 2))
    end
    assert.same({ 0, 0 }, { #flow, flow.operations })
    t.raises(function() gpu.tasks { backend = "stream" } end, "did you mean 'streams'")
    t.raises(function() flow:task { run = function() flow:close() end } end, "the flow is closed")
  end)
end)

for _, backend in ipairs { "graph", "streams" } do
  local function new_flow() return t.own(gpu.tasks { backend = backend }) end

  describe("a flow on the back end " .. backend, function()
    test("runs again, and grows between runs", function()
      local flow, step, x, by = new_flow(), t.kernel(STEP), t.of("i64", { 0 }), 1
      local function body() step:launch(t.ONE, x, by) end
      flow:task { rw = x, run = body }
      by = 2
      flow:task({ rw = x }):task { rw = x, run = body }
      assert.equal(0, x:at(0))
      flow()
      flow()
      flow:task { rw = x, run = t.own(gpu.capture(t.own(step:bind(t.ONE, x, 3)))) }
      flow:build()()
      assert.equal(1212123, x:at(0))
      assert.equal(("flow of 4 tasks, by %s, on %s"):format(backend, t.device.id), tostring(flow))
    end)

    test("runs readers together, and writers of disjoint slices", function()
      local a = t.alloc("u8", 32)
      for _, access in ipairs { "read", "write" } do
        local flow, meet, met = new_flow(), t.meeting(32)
        flow:task { write = a, run = function() a:fill(1) end }
        for i = 0, 31 do
          flow:task { [access] = access == "read" and a or t.own(a:slice(i, 1)), run = meet }
        end
        flow:task({ write = a, run = function() a:fill(2) end })()
        assert.is_true(met(), access)
      end
    end)

    test("keeps a long task beside any number of rounds, on few streams", function()
      local flow, quick, meet, met = new_flow(), t.busy(0), t.meeting(2)
      local turn = t.own(flow:token())
      flow:task { run = meet }
      for _ = 1, 700 do
        flow:task({ rw = turn, run = quick }):task({ read = turn, run = quick }):task { read = turn, run = quick }
      end
      flow:task({ rw = turn, run = meet })()
      assert.is_true(met())
      assert.equal(backend == "streams" and 2 or 0, t.count_handles("stream"))
    end)

    test("comes after its stream's work, before what follows, and after its own last run", function()
      local flow, step, slow = new_flow(), t.kernel(STEP), t.busy(0.01)
      local xs, sum, first, second = t.alloc("i64", 3), t.alloc("i64", 3), t.own(gpu.stream()), t.own(gpu.stream())
      for i = 0, 2 do
        local x = t.own(xs:slice(i, 1))
        flow:task {
          rw = x,
          run = function()
            step:launch(t.ONE, x, 1)
            for _ = 1, i do
              slow()
            end
            step:launch(t.ONE, x, 2)
          end,
        }
      end
      flow:build()
      slow(first)
      xs:fill(3, { stream = first })
      flow(first)
      flow(second)
      sum:copy_from(xs, { stream = second })
      assert.same({ 31212, 31212, 31212 }, sum:get(0, 3, { stream = second }))
    end)

    test("is measured, replayed and captured", function()
      local flow, a, run = new_flow(), t.alloc("u8", 1), t.busy(2e-3)
      flow:task({ write = a, run = run }):task({ read = a, run = run }):task { read = a, run = run }
      local methods = { {}, { replay = "batch" }, { replay = "graph" }, { timer = "wall" }, { timer = "kernel" } }
      for _, options in ipairs(methods) do
        options.samples = 3
        local r = gpu.measure(flow, options)
        assert.is_true(r.min >= 4e-3 and timing.gated(r), r.min)
      end
      local quick, brief = t.busy(0), new_flow()
      for i = 1, 6 do
        brief:task { [i % 3 == 0 and "rw" or "read"] = a, run = quick }
      end
      assert.is_true(timing.gated(gpu.measure(brief, { replay = "batch", samples = 3 })))
      assert.same({ "1>2", "1>3" }, edges_of(t.own(gpu.capture(flow))))
    end)

    test("is built and run by many workers", function()
      local flow, run, runs = new_flow(), t.busy(0)
      local turn = t.own(flow:token())
      gpu.parallel_for(1, 200, function(i) flow:task { [i % 9 == 0 and "rw" or "read"] = turn, run = run } end)
      gpu.parallel_for(1, 8, function()
        local stream <close> = gpu.stream()
        flow(stream)
      end, { workers = 8 })
      assert.equal(1600, runs:at(0))
    end)

    test("finishes after it is closed, and goes with its context", function()
      local context = t.device:new_context()
      local flow, run, runs = context:tasks { backend = backend }, t.busy(0.01, context)
      flow:task({ run = run }):task({ run = run })()
      flow:close()
      assert.equal(2, runs:at(0))
      flow = context:tasks({ backend = backend }):task({ run = run }):task { run = run }
      flow()
      context:close()
      t.raises(function() flow() end, "closed, with its context")
    end)

    test("survives a failure of the back end", function()
      local script = [[
        local x = gpu.alloc("i32", 2):fill(0)
        local flow = gpu.tasks { backend = "%s" }
        for i = 0, 1 do flow:task { run = function() x:slice(i, 1):fill(7) end } end
        print(pcall(flow))
        flow()
        print(x:at(0) + x:at(1))]]
      local plans = { graph = { "graph_build", "graph_launch" }, streams = { "stream_open:2", "fence_signal:2" } }
      for _, plan in ipairs(plans[backend]) do
        t.ends(t.run { "-e", script:format(backend), env = { GPULUA_INJECT = plan } }, 0, "injected failure", "\n14\n")
      end
    end)
  end)
end

describe("a run on streams that fails part way", function()
  test("still ends before its stream's later work #slow", function()
    local script = ([=[
      local out, flow, stream = gpu.alloc("i32", 1):fill(0), gpu.tasks { backend = "streams" }, gpu.stream()
      local spin, other = gpu.kernel { source = %q, name = "spin" }, gpu.alloc("i32", 1)
      for _, task in ipairs { { other, 0 }, { out, 0.2 }, { other, 0 } } do
        flow:task { run = spin:bind({ grid = 1, block = 1 }, task[1], 7, task[2]) }
      end
      print(select(2, pcall(flow, stream)), out:get(0, 1, { stream = stream })[1])]=]):format(t.SPIN)
    local result = t.run { "-e", script, env = { GPULUA_INJECT = "launch:3" } }
    t.ends(result, 0, "injected failure in launch\t7")
  end)
end)
