local console = require "console"
local show = require("gpulua.repl.show").one
local t = require "support"
local test = t.tests(it, pending)

local function lines_in(text) return select(2, text:gsub("\n", "")) + 1 end

local function measurement(samples)
  return {
    median = 4.25e-6,
    ci_low = 4e-6,
    ci_high = 4.5e-6,
    samples = samples,
    stopped_by = "precision",
    device = "cuda:0",
    timer = "events",
    cache = "cold",
    bandwidth = 2e12,
    peak_fraction = 0.5,
    counters = { reads = 12 },
    warnings = { "noise: much" },
  }
end

describe("the REPL shows", function()
  test("a device's facts, and a kernel's signature and registers", function()
    local units = require "gpulua.util.units"
    t.contains(show(t.device), t.device.name, units.format(t.device.memory, "B"), "  " .. t.device.sm_count)
    local kernel = t.kernel("__global__ void twice(float *x, int n) { x[n] *= 2; }")
    t.contains(show(kernel), "twice(float*, int)", t.on_gpu and kernel.registers .. " per thread" or "not known")
  end)

  test("a buffer's type, shape, place and first elements", function()
    local buffer = t.alloc("f32", { 5, 2 }, { memory = "pinned" }):set { 0.1, 2, 3, 4, 5, 6, 7, 8, 9, 10 }
    t.contains(show(buffer), "f32[5][2] in pinned memory on " .. t.device.id, "0.1, 2, 3, 4, 5, 6, 7, 8, ... 2 more")
    assert.matches("\n  18446744073709551615$", show(t.of("u64", { -1 })))
    local pair = gpu.struct { { "n", "i8" }, { "v", "f64", 2 }, { "p", "f32*" } }
    t.contains(show(t.of(pair, { { n = -3, v = { 1.5, 2 }, p = 256 } })), "{ n = -3, v = { 1.5, 2 }, p = 0x100 }")
    assert.equal(1, lines_in(show(t.alloc("u8", 0))))
    buffer:close()
    t.contains(show(buffer), "(closed)")
  end)

  test("a measurement with its units, interval and histogram", function()
    local samples = { 4e-6, 4e-6, 4e-6, 4e-6, 4e-6, 4e-6, 4e-6, 4e-6, 5e-6, 5e-6, 1.0 }
    t.contains(
      show(measurement(samples)),
      "median 4.250 us (95% interval 4.000 us to 4.500 us) on cuda:0",
      "2000 GB/s, 50.00% of peak",
      "4.000 us |█" .. (" "):rep(22) .. "▂| 5.000 us, and 1 more up to 1.000 s",
      "events timer, cold cache",
      "reads = 12",
      "noise: much"
    )
    t.contains(show(measurement { 4e-6 }), "4.000 us |█| 4.000 us")
    local slow, quick = t.busy(3e-2), t.busy(1e-4)
    t.contains(show(gpu.measure(quick, { samples = 2 })), "median ", "histogram", "on " .. t.device.id)
    local compared = gpu.compare({ { "a slow", slow }, { "quick", quick } }, { samples = 6 })
    assert.matches("ratio.*\nquick .*\na slow ", show(compared))
  end)

  test("rows as a table, once", function()
    local sweep = "gpu.sweep { name = 's', axes = { { n = gpu.range(1, %d) } }, units = { v = 'B' }, quiet = %s, run = "
      .. "function(p) return p.n ~= 2 and { v = 1024 * p.n } or gpu.skip('even') end }\n"
    local out = console.piped(sweep:format(3, true) .. "_[3]").out
    local heading, last = "s on host\nn          v\n", "3  3.000 KiB\n"
    assert.equal(heading .. "1  1.000 KiB\n2  skipped: even\n" .. last .. heading .. last, out)
    assert.equal(1, select(2, console.piped(sweep:format(3, false)).out:gsub("3.000 KiB", "")))
    out = console.piped(sweep:format(5000, true)).out
    t.contains(out, "... 4940 more rows", "\n5000  ")
    assert.equal(64, lines_in(out))
  end)

  test("cyclic, deep and huge tables in a few lines #slow", function()
    local shared = { 1 }
    local cyclic = { shared, shared, name = "a\nb", ["end"] = true, [2.5] = 0 }
    cyclic.self = cyclic
    assert.equal('{ { 1 }, { 1 }, [2.5] = 0, ["end"] = true, name = "a\\nb", self = <cycle> }', show(cyclic))
    local deep, wide, keyed = {}, {}, {}
    for i = 1, 200000 do
      deep, keyed["k" .. i] = { deep }, i
    end
    for _ = 1, 40 do -- 30^40 paths
      wide = { table.unpack(setmetatable({}, { __index = function() return wide end }), 1, 30) }
    end
    assert.equal("{ { { { { { {...} } } } } } }", show(deep))
    t.contains(show(keyed), "... 199900 more")
    t.contains(show(gpu.range(1, 1e6)), "99, 100,", "... 999900 more")
    assert.is_true(lines_in(show(wide)) < 1000 and lines_in(show(keyed)) < 110)
  end)

  test("hostile values without running or trusting them", function()
    local function refuse() error("a metamethod ran") end
    assert.equal("{ 1 }", show(setmetatable({ 1 }, { __index = refuse, __pairs = refuse, __len = refuse })))
    assert.equal("own", show(setmetatable({}, { __tostring = function() return "own" end })))
    t.contains(show(setmetatable({}, { __tostring = refuse })), "__tostring fails")
    t.contains(show { median = 1, stopped_by = "x", warnings = {} }, 'stopped_by = "x"')
    assert.equal("\\x1B[2J\\xFF\nb", show "\27[2J\xFF\nb")
    t.contains(show(("x"):rep(1e6)), "... (980000 more bytes)")
  end)
end)

describe("help", function()
  test("answers for the module, functions, handles, results and names", function()
    local function help(topic) return console.output(("local b = gpu.alloc('u8', 1)\nhelp(%s)"):format(topic)) end
    t.contains(help "", "Ctrl-R", "gpu.parallel_for", "gpu.plot")
    t.contains(help "gpu.measure", "gpu.measure(body [, options])", "precision", "0.005 by default", "sm_clock")
    t.contains(help "gpu.alloc", "gpu.alloc(element, shape [, options])", '"pinned"', "bf16")
    t.contains(help "b", "offsets start at 0", "shape", ":copy_from", ":close")
    t.contains(help "b.get", "Buffer:get([offset [, count [, options]]])")
    t.contains(help "gpu.emit('e', {}, {}, { quiet = true })", "Row", "reason")
    t.contains(help "'sync'", "Context:sync()", "Stream:sync()", "Event:sync()", "gpu.sync()")
    t.contains(help "'ci_low'", "Measurement", "ci_low")
    t.contains(help "'buffer:fill'", "Buffer:fill(value [, options])")
    t.contains(help "function(a, b) end", "function(a, b), from stdin:1")
    t.contains(console.piped("help(buffer)").err, 'no help for nil', 'help "buffer"')
  end)
end)
