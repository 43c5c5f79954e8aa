-- The statistics and the stopping rule, on made-up samples whose true median is known.
local t = require "support"
local test = t.tests(it, pending)
-- Millions of samples are drawn, and a global is slow to reach through busted's environments.
local math = math

local function replay(draw, series, tick, options)
  options = options or {}
  return require "replay_rule"(draw, series, tick, options.precision or 0.005, options.samples or 0)
end

local function from(list)
  local at = 0
  return replay(function()
    at = at + 1
    return list[at]
  end, 1, 0, { samples = #list })
end

local function normal() return math.sqrt(-2 * math.log(1 - math.random())) * math.cos(2 * math.pi * math.random()) end

-- Each has the median 0.
local SHAPES = {
  normal = normal,
  uniform = function() return 3 * (math.random() - 0.5) end,
  skewed = function() return -math.log(2 - 2 * math.random()) end,
  outliers = function() return math.min(math.max(math.tan(math.pi * (math.random() - 0.5)), -20), 1e4) end,
}

local function coverage(trials, draw, options)
  local covered, samples = 0, 0
  for _ = 1, trials do
    local r = replay(draw, 1, 0, options)
    covered, samples = covered + (r.ci_low <= 1 and 1 <= r.ci_high and 1 or 0), samples + #r.samples
  end
  return covered / trials, samples / trials
end

describe("the statistics", function()
  test("are right for known samples, which keep their order", function()
    local r = from { 4, 2, 9, 4, 5, 7, 4, 5 }
    assert.same({ 4.5, 2, 9, 5, 2, 9 }, { r.median, r.min, r.max, r.mean, r.ci_low, r.ci_high })
    assert.near(math.sqrt(32 / 7), r.stddev, 1e-15)
    assert.same({ 4, 2, 9, 4, 5, 7, 4, 5 }, r.samples)
  end)

  test("take the binomial ranks for the interval, and give none below 6 samples", function()
    for count, rank in pairs { [1] = false, [5] = false, [6] = 1, [9] = 2, [20] = 6, [100] = 40, [1000] = 469 } do
      local list = {}
      for i = 1, count do
        list[i] = count + 1 - i
      end
      local r = from(list)
      assert.same(rank and { rank, count + 1 - rank } or {}, { r.ci_low, r.ci_high })
      assert.equal(count > 1, r.stddev ~= nil)
    end
  end)
end)

describe("the stopping rule", function()
  test("leaves an interval that covers the median 95% of the time #slow", function()
    for name, shape in pairs(SHAPES) do
      math.randomseed(1) -- for each, since the order of pairs varies between runs
      for _, spread in ipairs { 0.004, 0.008, 0.016 } do
        local covered = coverage(2000, function() return 1 + spread * shape() end)
        assert.is_true(covered >= 0.95 and covered < 0.995, ("%s, %g: %g"):format(name, spread, covered))
      end
    end
  end)

  test("as does a fixed count, with no margin", function()
    math.randomseed(2)
    assert.near(0.951, coverage(4000, function() return 1 + SHAPES.skewed() end, { samples = 17 }), 0.01)
  end)

  test("stops within the precision, and takes four times the samples for half of it", function()
    math.randomseed(3)
    local function draw() return 1 + 0.05 * normal() end
    local r = replay(draw, 1, 0, { precision = 0.01 })
    assert.equal("precision", r.stopped_by)
    assert.is_true(r.ci_low >= 0.99 * r.median and r.ci_high <= 1.01 * r.median)
    local _, coarse = coverage(100, draw, { precision = 0.02 })
    local _, fine = coverage(100, draw, { precision = 0.01 })
    assert.near(4, fine / coarse, 1)
  end)

  test("stops at a tick when the timer is coarser than the precision", function()
    local flip = 0
    local r = replay(function()
      flip = 1 - flip
      return 10 + flip
    end, 1, 1)
    assert.same({ "tick", 10, 11, 16 }, { r.stopped_by, r.ci_low, r.ci_high, #r.samples })
  end)

  test("finds 1% between candidates under drift, and seldom a difference that is not there", function()
    math.randomseed(4)
    local function called_different(factor)
      local different = 0
      for _ = 1, 400 do
        local r = replay(function()
          local drift = 1 + 0.02 * normal()
          return drift * (1 + 0.01 * normal()), factor * drift * (1 + 0.01 * normal())
        end, 2, 0)
        different = different + ((r.ratio_low > 1 or r.ratio_high < 1) and 1 or 0)
      end
      return different / 400
    end
    assert.is_true(called_different(1) <= 0.05)
    assert.is_true(called_different(1.01) >= 0.99)
  end)
end)
