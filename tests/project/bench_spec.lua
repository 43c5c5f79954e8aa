local t = require "support"
local test = t.tests(it, pending)

local FOLDER = t.root .. "/scripts/bench"
local scores, programs = dofile(FOLDER .. "/scores.lua"), dofile(FOLDER .. "/programs.lua")
local is_built = package.searchpath("baseline", t.root .. "/build/bench/?.so")

local function cells(score)
  score.work, score.against, score.unit = "w", "p", "s"
  return scores.line(score):match("^| w | p | (.*) |$")
end

describe("the side-by-side table", function()
  test("judges each kind of target, either way", function()
    assert.equal("1.020 s | 1 s | 1.020 | at most 1.03 | yes", cells { ours = 1.02, theirs = 1, at_most = 1.03 })
    assert.equal("1.040 s | 1 s | 1.040 | at most 1.03 | **no**", cells { ours = 1.04, theirs = 1, at_most = 1.03 })
    assert.equal("1 s | 4 s | 4× | 3× as fast | yes", cells { ours = 1, theirs = 4, faster = 3 })
    assert.equal("4 s | 1 s | 0.25× | 3× as fast | **no**", cells { ours = 4, theirs = 1, faster = 3 })
    for ours, met in pairs { [0.98] = "no%*%*", [0.995] = "yes", [1.005] = "yes", [1.02] = "no%*%*" } do
      assert.matches("within 1%% | %**" .. met .. "$", cells { ours = ours, theirs = 1, within = 0.01 })
      assert.matches(ours > 1 and "yes$" or "no%*%*$", cells { ours = ours, theirs = 1, at_least = 1 })
    end
  end)

  test("gives no verdict against a peer that is absent or has failed", function()
    assert.equal("1 s | absent |  | 3× as fast | ", cells { ours = 1, faster = 3 })
    assert.equal("1 s | failed |  | at most 2 | ", cells { ours = 1, at_most = 2, failed = true })
  end)

  test("shows the pair that is furthest for its tolerance", function()
    local far, wide = { ours = 0.97, theirs = 1, within = 0.02 }, { ours = 1.1, theirs = 1, within = 0.2 }
    assert.same({ far }, { scores.worst { wide, far, { ours = 1, theirs = 1, within = 0.01 } } })
  end)

  test("passes a peer's words on as they are, and says why it failed", function()
    local word = "it's a $HOME; `path` é"
    assert.equal(word, (programs.run { "printf", "%s", word }))
    t.contains(select(2, pcall(programs.run, { "sh", "-c", "echo broken >&2; exit 3" })), "ended with 3:\nbroken")
    assert.same({ true, false }, { programs.exists("sh"), programs.exists(word) })
  end)

  test("refuses an unknown work, a wrong path, and the host device", function()
    local script = FOLDER .. "/side_by_side.lua"
    t.ends(t.run { script, "--only", "lunch", device = "host" }, 2, "not 'lunch'", "one of start, sweep", "launch")
    t.ends(t.run { script, "--babelstream", "sh,/no/such", device = "host" }, 1, "no program at '/no/such'")
    t.ends(t.run { script, device = "host" }, 1, "needs a GPU")
  end)

  test("has figures beside absent peers, and fails for a broken one", function()
    local result = t.run { FOLDER .. "/side_by_side.lua", "--only", "sweep", "--nvbench", "false" }
    t.contains(t.ends(result, 1, "against nvbench: ", "'false' '--json'").out, "s | failed |")
    result = t.run { FOLDER .. "/side_by_side.lua", "--only", "launch", "--python", "false" }
    t.ends(result, 0, "| Bound launch | C | ", "us | absent |")
  end, is_built and t.device.id == "cuda:0", "cuda:0 and bench-parts")

  test("fails for a peer that ends well and prints no figures", function()
    local words = { FOLDER .. "/side_by_side.lua", "--only", "stream", "--babelstream", "true", "--python", "false" }
    local out = t.ends(t.run(words), 1, "STREAM copy, against BabelStream: ", "there are no figures").out
    assert.matches("| STREAM copy | BabelStream | [^|]+ | failed |", out)
    assert.matches("| STREAM copy | SuperBench | [^|]+ | absent |", out)
  end, t.device.id == "cuda:0", "cuda:0")
end)
