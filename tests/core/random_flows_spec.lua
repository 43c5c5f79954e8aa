-- Seeded random flows over overlapping slices, against running their tasks one by one.
local t = require "support"
local test = t.tests(it, pending)
local math = math -- a global is slow to reach through busted's environments

-- It reads at its start and again at its end, and writes at its end, so that any overlap with a conflicting task shows.
local SOURCE = t.SPIN .. [[
__device__ unsigned digest(const volatile unsigned *from, int count, unsigned sum) {
  for (int i = 0; i < count; i++) sum = sum * 2654435761u + from[i];
  return sum;
}
__global__ void mix(unsigned *to, int length, bool keeps, const unsigned *from, int count, unsigned salt, int delay) {
  unsigned sum = digest(from, count, salt);
  for (long long end = gpulua_nanoseconds() + delay; gpulua_nanoseconds() < end;) __nanosleep(5000);
  sum = digest(from, count, sum);
  for (int i = 0; i < length; i++) to[i] = (keeps ? to[i] * 31 : 0) + sum + i;
}]]
local LENGTH, BUFFERS = 900, 2

local function any_range(span, max_count)
  local count = math.random(8) == 1 and math.random(0, span) or math.random(math.min(max_count, span))
  return { buffer = math.random(BUFFERS), offset = math.random(0, span - count), count = count }
end

-- Most are small and dense. Some have more branches than there are lanes, and many writers before many readers.
local function any_tasks(seed)
  math.randomseed(seed)
  local wide, tasks = seed % 50 == 0, {}
  local span = wide and LENGTH or math.random(2, 40)
  for i = 1, wide and 900 or math.random(40) do
    local task = { to = any_range(span, wide and 2 or 6), from = any_range(span, 6), salt = i }
    if wide and i <= 750 then
      local phase = (i - 1) // 250
      task.to = { buffer = phase % 2 + 1, offset = i, count = 1 }
      task.from = { buffer = 2 - phase % 2, offset = math.random(0, 2), count = phase > 0 and 600 or 0 }
    end
    task.kind = wide and "rw" or ({ "write", "write", "rw", "rw", "rw", "fill", "none" })[math.random(7)]
    task.turn = not wide and ({ "read", "rw" })[math.random(10)] or nil
    task.delay = math.random(4) == 1 and math.random(200000) or 0
    tasks[i] = task
  end
  return tasks
end

local function overlap(a, b)
  return a.buffer == b.buffer and math.max(a.offset, b.offset) < math.min(a.offset + a.count, b.offset + b.count)
end

local function conflict(a, b)
  local by_turn = a.turn and b.turn and (a.turn == "rw" or b.turn == "rw")
  return by_turn or overlap(a.to, b.to) or overlap(a.to, b.from) or overlap(a.from, b.to)
end

-- Returns the transitive reduction of the conflicts, as a set of the lines that a drawing has for them, and its size.
local function reduced_edges(tasks)
  local ancestors, edges, count = {}, {}, 0
  for to = 1, #tasks do
    local own = {} -- a bit for each task, 64 to a word
    for word = 0, #tasks // 64 do
      own[word] = 0
    end
    for from = to - 1, 1, -1 do
      if own[from // 64] >> from % 64 & 1 == 0 and conflict(tasks[from], tasks[to]) then
        edges[("n%d -> n%d"):format(from, to)], count = true, count + 1
        for word = 0, from // 64 do
          own[word] = own[word] | ancestors[from][word]
        end
      end
    end
    own[to // 64] = own[to // 64] | 1 << to % 64
    ancestors[to] = own
  end
  return edges, count
end

local function has_exactly(drawing, edges, count)
  local seen = {}
  for edge in drawing:gmatch("n%d+ %-> n%d+") do
    if not edges[edge] or seen[edge] then
      return false
    end
    seen[edge], count = true, count - 1
  end
  return count == 0
end

describe("random flows", function()
  test("have exactly the order that their data needs, and give the results of their tasks one by one #slow", function()
    local mix, buffers = t.kernel(SOURCE, { name = "mix" }), { t.alloc("u32", LENGTH), t.alloc("u32", LENGTH) }
    local function slice(range) return buffers[range.buffer]:slice(range.offset, range.count) end
    local function perform(task, to, from, delay)
      if task.kind == "fill" then
        to:fill(task.salt, { stream = gpu.context().default_stream })
      elseif task.kind ~= "none" then
        mix:launch(t.ONE, to, #to, task.kind == "rw", from, #from, task.salt, delay)
      end
    end
    local function result_of(twice)
      buffers[1]:random(1)
      buffers[2]:random(2)
      twice()
      twice()
      return buffers[1]:get_bytes() .. buffers[2]:get_bytes()
    end
    local function each_task(tasks, use)
      for _, task in ipairs(tasks) do
        local to <close> = slice(task.to)
        local from <close> = slice(task.from)
        use(task, to, from)
      end
    end

    for seed = 1, 300 do
      local tasks = any_tasks(seed)
      local wanted = result_of(function()
        each_task(tasks, function(task, to, from) perform(task, to, from, 0) end)
      end)
      local edges, count = reduced_edges(tasks)
      for _, backend in ipairs { "graph", "streams" } do
        local flow <close> = gpu.tasks { backend = backend }
        local turn <close> = flow:token()
        each_task(tasks, function(task, to, from)
          local spec = { read = { from }, write = {}, rw = {} }
          table.insert(spec[task.kind == "rw" and "rw" or "write"], to)
          table.insert(spec[task.turn or "read"], task.turn and turn or from)
          spec.run = task.kind ~= "none" and function() perform(task, to, from, task.delay) end or nil
          flow:task(spec)
        end)
        local which = ("seed %d on %s"):format(seed, backend)
        assert.is_true(has_exactly(flow:dot(), edges, count), which)
        assert.is_true(wanted == result_of(flow), which)
      end
    end
  end)
end)
