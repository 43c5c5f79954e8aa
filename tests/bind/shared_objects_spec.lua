-- Workers on the same objects at once. `make races` runs this under ThreadSanitizer.
local t = require "support"
local test = t.tests(it, pending)

local WORKERS, ONE = { workers = 8 }, t.ONE

-- Makes one object of each kind in a context. Returns functions that use them, the buffer that counts their launches,
-- the objects, and a flow. That buffer is pinned memory of the primary context, so it outlasts any other context.
local function make_objects(ctx)
  local count = t.of("u64", { 0 }, { memory = "pinned" })
  local tick = t.own(ctx:kernel { file = "kernels/timing.cu", name = "tick" })
  local run, view = t.own(tick:bind(ONE, count)), t.own(count:slice())
  local flows = {}
  for i, backend in ipairs { "graph", "streams" } do
    flows[i] = t.own(ctx:tasks { backend = backend }):task { run = run }
  end
  local stream, data = t.own(ctx:stream()), t.own(ctx:alloc("i32", 64)):fill(1)
  local graph, event = t.own(ctx:capture(run)), t.own(stream:record())
  -- Each function queues exactly one launch if it succeeds, and none if it fails.
  local uses = {
    function() run() end,
    function() run(stream) end,
    function() tick:launch({ grid = 1, block = 1, stream = stream }, view) end,
    function() graph(stream) end,
    function() flows[1]() end,
    function()
      local own <close> = ctx:stream()
      own:wait(event)
      local again <close> = tick:bind(ONE, view)
      again(own)
    end,
    function()
      local own <close> = ctx:alloc("i32", 64)
      local part <close> = data:slice(0, 64)
      own:fill(0):copy_from(part, { stream = stream })
      run(stream)
    end,
    function()
      local copy <close> = ctx:alloc("i32", 64)
      local own <close> = ctx:capture(function()
        copy:copy_from(data, { stream = stream })
        flows[2](stream)
      end)
      own()
    end,
    function()
      data:get(0, 1, { stream = stream })
      ctx:sync()
      run()
    end,
  }
  return uses, count, { stream, data, view, tick, run, graph, event, flows[1], flows[2] }, flows[2]
end

local function sum(list)
  local total = 0
  for _, number in ipairs(list) do
    total = total + number
  end
  return total
end

describe("workers that share objects", function()
  test("allocate, launch and capture at once, and lose no work", function()
    local uses, count, _, flow = make_objects(gpu.context())
    local function all()
      gpu.parallel_for(1, 400, function(j)
        uses[j % #uses + 1]()
        flow()
      end, WORKERS)
    end
    all()
    gpu.profile(all)
    assert.equal(1600, count:at(0))
  end)

  test("add to a flow while others run and draw it", function()
    for _, backend in ipairs { "graph", "streams" } do
      local uses, count = make_objects(gpu.context())
      local flow, data = t.own(gpu.tasks { backend = backend }), t.alloc("u8", 8)
      gpu.parallel_for(0, 47, function(j)
        local part <close> = data:slice(j % 8, 1)
        flow:task { rw = part, run = uses[1] }()
        flow:dot()
      end, WORKERS)
      count:fill(0)
      flow()
      assert.same({ 48, 48 }, { #flow, count:at(0) })
    end
  end)

  test("queue one body's work together", function()
    local uses, count = make_objects(gpu.context())
    local function body()
      gpu.parallel_for(1, 40, function(j) uses[j % 6 + 1]() end, WORKERS)
    end
    gpu.measure(body, { samples = 2, warmup = 0, cache = "warm" })
    assert.equal(80, count:at(0))
  end)

  test("make contexts while others list and wait for all of them", function()
    local host, sync_all = gpu.device "host", require("gpulua.native").sync_all
    local seen = gpu.parallel_for(1, 2000, function(j)
      local _ <close> = j % 2 == 0 and host:new_context() or sync_all()
      return #gpu.handles()
    end, WORKERS)
    assert.is_true(sum(seen) >= 1000)
  end)

  test("close them under one another, and each call does its work or says what is closed", function()
    for round = 1, 12 do
      local ctx = round % 4 == 0 and t.own(t.device:new_context()) or gpu.context()
      local uses, count, handles = make_objects(ctx)
      handles[round % #handles + 1] = round % 4 == 0 and ctx or handles[1]
      local done = gpu.parallel_for(1, 240, function(j)
        if j > 60 and j % 16 < 2 then
          handles[(j // 16 + round) % #handles + 1]:close()
        end
        local ok, problem = pcall(uses[j % #uses + 1])
        return ok and 1 or problem:find "closed" and 0 or error(problem, 0)
      end, WORKERS)
      require("gpulua.native").sync_all()
      assert.equal(sum(done), count:at(0))
      assert.is_true(sum(done) > 0 and sum(done) < #done)
    end
  end)
end)
