local t = require "support"
local test = t.tests(it, pending)

local probe = require "probe"

describe("parallel_for", function()
  test("returns results in order, over inclusive bounds", function()
    assert.same({ 4, 1, 0, 1, 4, 9 }, gpu.parallel_for(-2, 3e0, function(j) return j * j end, { workers = 4 }))
    assert.same({}, gpu.parallel_for(1, 0, error))
    assert.same({ false, [3] = "c" }, gpu.parallel_for(1, 3, function(j) return ({ false, nil, "c" })[j] end))
    local many = gpu.parallel_for(1, 100000, function(j) return -j end)
    for j = 1, 100001 do
      assert(many[j] == (j <= 100000 and -j or nil), j)
    end
    assert.same({ math.maxinteger }, gpu.parallel_for(math.maxinteger, math.maxinteger, function(j) return j end))
  end)

  local function count_distinct(list)
    local seen, count = {}, 0
    for _, value in ipairs(list) do
      count, seen[value] = count + (seen[value] and 0 or 1), true
    end
    return count
  end

  test("uses more threads than there are CPUs", function()
    local arrivals, deadline = t.folder() .. "/arrivals", os.time() + 120
    -- Each iteration adds a byte to the file, and holds its thread until 33 have done so.
    local threads = gpu.parallel_for(1, 64, function()
      local file <close> = assert(io.open(arrivals, "a"))
      assert(file:write("x")):flush()
      while file:seek("end") < 33 do
        assert(os.time() < deadline, "33 iterations never ran at once")
        probe.doze(5)
      end
      return probe.thread()
    end, { workers = 64 })
    assert.is_true(count_distinct(threads) >= 33)
  end)

  test("uses no more threads than asked", function()
    local threads = gpu.parallel_for(1, 12, function()
      probe.doze(10)
      return probe.thread()
    end, { workers = 2 })
    assert.equal(12, #threads)
    assert.is_true(count_distinct(threads) <= 2)
  end)

  test("shares gpulua's objects, both ways", function()
    local ctx, out = gpu.context(), t.alloc("i32", 64):fill(0)
    local kernel = t.kernel("__global__ void k(int *out, int j) { out[j] = j + 1; }")
    local made = gpu.parallel_for(0, 63, function(j)
      local stream <close> = ctx:stream()
      kernel:launch({ grid = 1, block = 1, stream = stream }, out, j)
      return { same = out, own = gpu.alloc("i32", 1):fill(j) }
    end, { workers = 64 })
    for j, result in ipairs(made) do
      assert.is_true(rawequal(out, result.same))
      assert.same({ j, j - 1 }, { out:at(j - 1), t.own(result.own):at(0) })
    end
  end)

  test("copies locals with their sharing, cycles, metatables and depth", function()
    local Counter = { __index = { describe = function(self) return "n=" .. self.n end } }
    local ring, chain, nan, floor, random = setmetatable({ n = 2 }, Counter), nil, 0 / 0, math.floor, math.random
    ring.self = ring
    for i = 1, 50000 do
      chain = { value = i, next = chain }
    end
    local function factorial(n) return n < 2 and 1 or n * factorial(n - 1) end
    local result = gpu.parallel_for(
      5,
      5,
      function(j)
        return {
          ring.self.self:describe(),
          factorial(j),
          chain.next.value,
          nan ~= nan,
          floor(2.5),
          random(1, 1),
          "\0\xFF",
          ring,
          setmetatable({ n = 9 }, Counter),
        }
      end
    )[1]
    assert.same({ "n=2", 120, 49999, true, 2, 1, "\0\xFF" }, { table.unpack(result, 1, 7) })
    assert.is_true(rawequal(ring, result[8]) and rawequal(Counter, getmetatable(result[9])))
  end)

  test("returns closures that still share their variables", function()
    local pair = gpu.parallel_for(1, 1, function()
      local count = 0
      return { function() count = count + 1 end, function() return tostring(count) end }
    end)[1]
    pair[1]()
    assert.equal("1", pair[2]())
  end)

  test("copies the globals and Lua modules that are used, and loads C modules", function()
    local folder = t.folder {
      ["settings.lua"] = [[local scale = 1
        return { set = function(s) scale = s end, apply = function(x) return x * scale end }]],
      ["late.lua"] = "return 1000",
      ["s.lua"] = [[
        package.cpath = ...
        local settings, probe = require "settings", require "probe"
        settings.set(10)
        unrelated, shared = io.tmpfile(), { 100 }
        local alias = shared
        function helper(j) return settings.apply(probe.twice(j)) + shared[1] + require "late" end
        print(table.unpack(gpu.parallel_for(1, 2, function(j)
          return rawequal(alias, _G["shared"]) and absent == nil and helper(j)
        end)))
        shared = { 200 }
        print(gpu.parallel_for(1, 1, helper)[1])
        print(gpu.parallel_for(1, 1, function() return require("settings").apply(1) end)[1])
        print(pcall(gpu.parallel_for, 1, 1, function() require("settings").set(2) end))]],
    }
    t.ends(t.run { folder .. "/s.lua", t.root .. "/build/tests/?.so" }, 0, "1120\t1140\n1220\n10\n", "wrote to 'scale'")
  end)

  test("names a variable whose copy was written to", function()
    local total, results, nested = 0, {}, { inner = { 1 } }
    local function add(j) total = total + j end
    t.raises(function()
      gpu.parallel_for(1, 4, function(j) add(j) end)
    end, "wrote to 'total'")
    t.raises(function()
      gpu.parallel_for(1, 4, function(j) results[j] = j end)
    end, "wrote to 'results'")
    t.raises(function()
      gpu.parallel_for(1, 1, function() nested.inner[1] = nil end)
    end, "wrote to 'nested'")
    assert.same({ 0, {}, { inner = { 1 } } }, { total, results, nested })
    t.ends(t.run { "-e", "gpu.parallel_for(1, 2, function(j) last = j end)" }, 1, "wrote to 'last'")
    t.ends(t.run { "-e", "log = {} gpu.parallel_for(1, 2, function(j) table.insert(log, j) end)" }, 1, "wrote to 'log'")
  end)

  test("names what cannot be copied", function()
    local file <close>, routine = io.tmpfile(), { coroutine.create(print) }
    t.raises(function()
      gpu.parallel_for(1, 1, function() return file end)
    end, "'file' holds a userdata")
    t.raises(function()
      gpu.parallel_for(1, 1, function() return routine end)
    end, "'routine' holds a coroutine")
    t.raises(function()
      gpu.parallel_for(1, 1, function() return coroutine.create(print) end)
    end, "'the result' holds a coroutine")
  end)

  test("does not run a copy's finalizer", function()
    local buffer = t.alloc("u8", 1)
    local class = { __gc = function(self) self.buffer:close() end }
    local both = { class, { setmetatable({ buffer = buffer }, class) } }
    gpu.parallel_for(1, 1, function() return #both end)
    assert.equal(1, #buffer)
  end)

  test("passes a worker's error on, with its line and iteration, and carries on afterwards", function()
    t.raises(function()
      gpu.parallel_for(1, 1000, function(j)
        if j == 7 then
          error("seven")
        end
      end)
    end, "seven", "iteration 7")
    t.raises(function()
      gpu.parallel_for(1, 1, function() gpu.alloc("u8", -1) end)
    end, "the count")
    t.raises(function()
      gpu.parallel_for(1, 1, function() os.exit(0) end)
    end, "os.exit")
    t.raises(function()
      gpu.parallel_for(1, 1, function() os.setlocale "" end)
    end, "os.setlocale")
    assert.same({ false, { code = 3 } }, { pcall(gpu.parallel_for, 1, 1, function() error { code = 3 } end) })
    assert.same({ 1 }, gpu.parallel_for(1, 1, math.abs))
  end)

  test("leaves no object behind when it fails in a coroutine", function()
    local before = t.count_handles "buffer"
    local _, problem = coroutine.resume(coroutine.create(function()
      local buffer = gpu.alloc("u8", 1)
      gpu.parallel_for(1, 1, function() error(#buffer .. " byte") end)
    end))
    t.contains(problem, "1 byte", "iteration 1")
    collectgarbage()
    collectgarbage()
    require("gpulua.native").release()
    assert.equal(before, t.count_handles "buffer")
  end)

  test("nests", function()
    local base = 100
    assert.same(
      { { "111", "112" }, { "121", "122" } },
      gpu.parallel_for(1, 2, function(i)
        return gpu.parallel_for(1, 2, function(j) return tostring(base + 10 * i + j) end, { workers = 2 })
      end, { workers = 2 })
    )
  end)

  test("nests 8 deep and no more, whichever threads take the work", function()
    local function descend(left)
      local function work(j) return j == 2 and descend(left - 1) end
      return left == 0 and "bottom" or gpu.parallel_for(1, 2, work, { workers = 2 })[2]
    end
    t.raises(function() descend(math.huge) end, "nests at most 8 deep")
    t.raises(function() descend(9) end, "nests at most 8 deep")
    assert.equal("bottom", descend(8))
  end)

  test("takes 1024 workers and no more", function()
    assert.same({ 1, 2, 3 }, gpu.parallel_for(1, 3, math.abs, { workers = 1024 }))
    t.raises(function() gpu.parallel_for(1, 1e9, print, { workers = 1025 }) end, "from 1 to 1024, got 1025")
  end)

  test("survives one worker closing the context under the others", function()
    local ctx = t.device:new_context()
    local kernel = ctx:kernel { source = "__global__ void k(int *p) { *p = 1; }" }
    local endings = gpu.parallel_for(1, 8, function(j)
      return select(
        2,
        pcall(function()
          for round = 1, 1e6 do
            local stream <close>, buffer = ctx:stream(), ctx:alloc("i32", 16)
            kernel:launch({ threads = 1, stream = stream }, buffer:fill(0))
            if j == 1 and round == 20 then
              ctx:close()
            end
          end
        end)
      )
    end, { workers = 8 })
    for _, ending in ipairs(endings) do
      t.contains(ending, "closed")
    end
  end)

  test("refuses wrong arguments", function()
    t.raises(function() gpu.parallel_for(1, 2.5, print) end, "the last index")
    t.raises(function() gpu.parallel_for(1, 2) end, "must be a function")
    t.raises(function() gpu.parallel_for(1, 2, print, { workers = 0 }) end, "from 1 to 1024")
    t.raises(function() gpu.parallel_for(1, 2, print, { worker = 1 }) end, "did you mean 'workers'")
    t.raises(function() gpu.parallel_for(math.mininteger, math.maxinteger, print) end, "at most")
  end)
end)
