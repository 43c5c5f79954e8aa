-- Every parser takes time in proportion to its input.
local t = require "support"
local test = t.tests(it, pending)

describe("long runs of one character", function()
  -- In quadratic time, each would take many minutes.
  test("are read to their end #slow", function()
    local code = [[
      local units, sources = require "gpulua.util.units", require "gpulua.util.sources"
      local flags, verdict = require "gpulua.api.flags", require "gpulua.analysis.verdict"
      local overrides, syntax, count = require "gpulua.api.overrides", require "gpulua.repl.syntax", 0
      local function axis(text)
        overrides.values({ axes = { n = "1:" .. text .. "::" }, axis_names = {} }, "n", { 1, "" })
      end
      local function path(text) require("gpulua.analysis.audit").warn_of_differences { sources = {}, tasks = {},
        runs = { { record = { script = text .. "/" }, task = {} } } } end
      local readers = {
        [" "] = { units.parse_bytes, units.parse_seconds, verdict.read_threshold,
          function(text) overrides.split { text } end, flags.resembled_by,
          function(text) require("gpulua.api.options").read("list", text:sub(1, -2)) end, syntax.tokens,
          require("gpulua.run.launcher").read_shard,
          function(text) require("gpulua.api.npy_header").read("[" .. text) end },
        a = { units.parse_bytes, units.parse_seconds, sources.about, axis, path, syntax.tokens,
          function(text) require("gpulua.results.direction").of({ units = {} }, text .. ".") end,
          require("gpulua.results.direction").of_unit },
        ["#include<"] = { function(text) require("gpulua.native").includes(text, {}) end },
      }
      for piece, list in pairs(readers) do
        for _, read in ipairs(list) do
          read(piece:rep((1 << 20) // #piece) .. "!")
          count = count + 1
        end
      end
      print(count .. " done")]]
    t.ends(t.shell("timeout -s KILL 120 " .. t.command { "--in-process", "-e", code, device = "host" }), 0, "18 done")
  end)
end)
