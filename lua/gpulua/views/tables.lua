-- Prints a dataset's sweeps, or its outliers, as tables on stdout.
local grid = require "gpulua.views.grid"
local leaders = require "gpulua.views.leaders"
local strings = require "gpulua.util.strings"
local records = require "gpulua.results.records"
local row_text = require "gpulua.results.row_text"
local summary = require "gpulua.views.summary"
local units = require "gpulua.util.units"

local tables = {}

---@param data gpulua.Dataset
local function print_runs(data)
  for i, facts in ipairs(summary.of_runs(data)) do
    io.stdout:write(i > 1 and "\n" or "")
    for _, fact in ipairs(facts) do
      io.stdout:write(("%-9s%s\n"):format(fact[1], fact[2]))
    end
  end
end

---Prints the facts of the runs, then a table for each sweep on each device.
---@param data gpulua.Dataset
function tables.report(data)
  print_runs(data)
  for _, sweep in ipairs(data.sweeps) do
    for _, group in ipairs(data:groups(sweep)) do
      local laid_out, lines = grid.of(group.rows, sweep, group.label)
      io.stdout:write("\n", summary.title(sweep, group), "\n")
      laid_out:print(lines)
      leaders.print(group.rows, sweep, data, group.label)
      for _, best in ipairs(summary.best(sweep, group, data)) do
        io.stdout:write(best, "\n")
      end
    end
  end
end

---Prints a table for each sweep, with all devices' rows of one point next to each other.
---@param data gpulua.Dataset
---@param gpus gpulua.DeviceFacts[]
function tables.side_by_side(data, gpus)
  local rank, models, gap = {}, {}, ""
  for i, device in ipairs(gpus) do
    rank[device.id], models[#models + 1], models[device.name] = i, not models[device.name] and device.name or nil, true
  end
  for _, sweep in ipairs(data.sweeps) do
    local rows, done = {}, {}
    for _, row in ipairs(sweep.quiet and {} or sweep.rows) do
      local same = data.at[records.key(row.sweep, row.point)]
      table.sort(not done[same] and same or {}, function(a, b)
        return (rank[a.device] or math.huge) < (rank[b.device] or math.huge)
      end)
      table.move(same, 1, done[same] and 0 or #same, #rows + 1, rows)
      done[same] = true
    end
    if rows[1] then
      local laid_out, lines = grid.of(rows, sweep, function(row)
        return models[2] and data:device_of(row) or row.device
      end)
      local title = ("%s on %s (%s)"):format(sweep.name, strings.count(#gpus, "GPU"), table.concat(models, ", "))
      io.stdout:write(gap, strings.printable(title), "\n")
      laid_out:print(lines)
      for _, group in ipairs(data:groups(sweep)) do
        leaders.print(group.rows, sweep, data, function(row) return row.device end)
      end
      gap = "\n"
    end
  end
end

---Prints the devices that `report --outliers` found fault with, and a line that counts them.
---@param findings gpulua.OutlierFindings
---@param threshold number
function tables.outliers(findings, threshold)
  local rows, text, count = { { "host", "device", "uuid", "model", "finding" } }, row_text.text, #findings.faulty
  for i, device in ipairs(findings.faulty) do
    local from, faults = device.origin, table.concat(device.faults, "; ")
    rows[i + 1] = { text(from.host), text(from.id), text(from.uuid), text(from.model), faults }
  end
  io.stdout:write(count > 0 and table.concat(strings.aligned(rows), "\n") .. "\n\n" or "")
  local format = count == 1 and "%d of %s is an outlier; threshold %s" or "%d of %s are outliers; threshold %s"
  print(format:format(count, strings.count(findings.devices, "device"), units.brief(threshold, "%")))
end

return tables
