-- gpu.emit, and the order in which a run's records leave the script's process.
local check = require "gpulua.util.check"
local sweep_info = require "gpulua.results.sweep_info"
local measurement = require "gpulua.results.measurement"
local native = require "gpulua.native"
local records = require "gpulua.results.records"
local sources = require "gpulua.util.sources"

---@class gpulua.results
---@field link gpulua.Link set by the runner, so nil in a worker
---@field shard gpulua.Shard likewise
---@field in_sweep boolean? whether a sweep is under way; nil until the first
---@field any_failed boolean?
---@field layouts table<string, gpulua.Layout> by name
---@field recent gpulua.Row[]? in the REPL, the rows since `start_over`
---@field printed table? the last explanation since then that has printed itself
local results = { layouts = {} }

---Sources wait for the next row or point. So does the run record, so that a run that never gets going touches no file.
---@type string[], boolean
local waiting, begun = {}, false
---The units in each sweep's records, and the last layout that was held against them.
---@type table<string, table<string, string>>, gpulua.Layout?
local declared, checked = {}, nil
---The sweeps that have a record with a stated direction.
---@type table<string, boolean>
local directed = {}
---The sources so far; and each file's hash, or false once it has had two.
---@type table<string, boolean>, table<string, string|false>
local noted, versions = {}, {}
---A source that the top level has used, and no earlier process did.
---@type string?
local novelty
---By device, then by key.
---@type table<string, table<string, boolean>>
local identities = {}

---In the REPL, where a name may be used again for other rows.
---@type table<gpulua.Row, gpulua.Layout>
local layout_by_row = setmetatable({}, { __mode = "k" })
---The names under which the REPL's earlier statements have put rows in a file.
---@type table<string, boolean>
local named_before = {}

---For the REPL, before each statement.
---@param forget boolean whether earlier rows may be made again, as they may when no file holds them
function results.start_over(forget)
  for _, row in ipairs(not forget and results.recent or {}) do
    named_before[row.sweep] = true
  end
  results.recent, results.any_failed, results.in_sweep, results.printed = {}, nil, nil, nil
  if forget then
    results.layouts, declared, checked, noted, versions, identities = {}, {}, nil, {}, {}, {}
    directed = {}
  end
  require("gpulua.views.live").start_over()
end

---@param row gpulua.Row
---@return gpulua.Layout?
function results.layout_of(row)
  return layout_by_row[row] or results.layouts[row.sweep]
end

---Writes the records that are waiting.
function results.begin()
  if not begun or waiting[1] then
    local text = (begun and "" or results.link.run_record()) .. table.concat(waiting)
    waiting, begun = {}, true
    results.link.write(text)
  end
end

---Notes which points a sweep has in all shards together, so that merge can tell whether they agreed.
---@param name string
---@param points integer
---@param hash string
function results.plan(name, points, hash)
  local earlier = results.link.earlier
  if not (earlier and earlier.data.tasks[1].plans[hash]) then
    table.insert(waiting, records.line("plan", { sweep = name, points = points, hash = hash }))
  end
end

---@param view gpulua.Layout
---@return table<string, string>? units those that the sweep's records have
local function units_declared(view)
  local earlier = results.link.earlier
  local stored = earlier and earlier.data.named[view.name]
  return declared[view.name] or stored and stored.units
end

---Rows of one name are shown together, so they must agree on their units.
---@param view gpulua.Layout
function results.check_units(view)
  local known = units_declared(view) or {}
  for key, unit in pairs(view.units) do
    if known[key] and known[key] ~= unit then
      check.fail("'%s' has '%s' in %s, and earlier rows of that name have it in %s", view.name, key, unit, known[key])
    end
  end
end

---Whether a layout states a direction that the sweep's records do not.
---@param view gpulua.Layout
---@return boolean?
local function brings_direction(view)
  local stored = results.link.earlier and results.link.earlier.data.named[view.name]
  return view.better_stated and not (directed[view.name] or stored and stored.better_stated)
end

---@param row gpulua.Row
---@param view gpulua.Layout
---@return string record for the sweep's first row, and for one that brings new units or a direction; else ""
local function declare(row, view)
  local known = units_declared(view)
  local is_news = not known or brings_direction(view)
  for key in pairs(known and view ~= checked and view.units or {}) do
    is_news = is_news or known ~= nil and known[key] == nil
  end
  measurement.add_units(row.values, view.units)
  checked = view
  if is_news then
    declared[view.name], directed[view.name] = known or {}, directed[view.name] or view.better_stated
    for key, unit in pairs(view.units) do
      declared[view.name][key] = unit
    end
  end
  return is_news and sweep_info.record(view) or ""
end

---@param key string
---@param device string
function results.check_unused(key, device)
  if identities[device] and identities[device][key] then
    local name, point = records.read_key(key)
    local advice = named_before[name] and "--out holds each point once, so run it again under another name"
      or "give each row a point of its own"
    check.fail("'%s' already has a row for the point %s on %s; %s", name, native.json(point), device, advice)
  end
end

---@param key string
---@param row gpulua.Row
local function count(key, row)
  results.check_unused(key, row.device)
  identities[row.device] = identities[row.device] or {}
  identities[row.device][key] = true
  results.any_failed = results.any_failed or row.status == "failed"
end

---The row that an earlier process made for a point, if one did. That process came this way, so it has used every
---source that the top level has, unless one has changed.
---@param key string
---@param device string
---@param may_differ boolean? whether a measurement may have chosen another device
---@return gpulua.Row?
function results.recall(key, device, may_differ)
  local earlier = results.link.earlier
  if not earlier then
    return nil
  end
  results.link.admit()
  local row = earlier:take(key, device, may_differ)
  if row and novelty then
    results.link.reject(("the source %s has changed"):format(novelty == "<source>" and "of a kernel" or novelty))
  elseif row then
    count(key, row)
  end
  return row
end

---Records a new row, and then shows it.
---@param key string
---@param row gpulua.Row
---@param view gpulua.Layout
---@param ends_point boolean?
function results.add(key, row, view, ends_point)
  local line = records.line("row", row)
  count(key, row)
  results.begin()
  results.link.write(declare(row, view) .. line, ends_point)
  if results.recent then
    results.recent[#results.recent + 1], layout_by_row[row] = row, view
  end
  require("gpulua.views.live").show(row, view, true)
end

local handlers = {}

---A worker's rows and sources wait for the join.
---@param handler "row"|"source"
---@param ... any
---@return any
local function dispatch(handler, ...)
  local outbox = native.outbox()
  if outbox then
    table.insert(outbox, table.pack(handler, ...))
  else
    return handlers[handler](...)
  end
end

---@param outboxes table<integer, table[]> by iteration
function results.deliver(outboxes)
  for _, iteration in
    ipairs(check.sorted_keys(outboxes --[[@as table]]))
  do
    for _, entry in ipairs(outboxes[iteration]) do
      dispatch(table.unpack(entry, 1, entry.n))
    end
  end
end

---@param name string
---@param hash string
---@param path string?
function handlers.source(name, hash, path)
  local earlier = results.link.earlier
  if noted[hash .. name] then
    return
  end
  path = path and sources.portable(path)
  if path and versions[path] and versions[path] ~= hash then
    check.notice("warning: %s has changed while the script runs, so its rows come from different versions", name)
  end
  noted[hash .. name] = true
  if path then
    versions[path] = (versions[path] == nil or versions[path] == hash) and hash
  end
  if earlier and earlier.hashes[hash] then
    return
  end
  novelty = novelty or earlier and not results.in_sweep and name or nil
  table.insert(waiting, records.line("source", records.plain({ name = name, hash = hash, path = path }, "source")))
  if results.in_sweep then
    results.begin()
  end
end

---Notes a kernel source or Lua module that the results depend on.
---@param name string
---@param bytes string
---@param path string? the file that they are from
function results.source(name, bytes, path)
  dispatch("source", name, sources.hash(bytes), path)
end

---@param row gpulua.Row
---@param view gpulua.Layout
---@return gpulua.Row recorded
function handlers.row(row, view)
  local key = records.key(row.sweep, row.point)
  results.check_units(view)
  sweep_info.share_direction(results.layouts[view.name], view)
  results.layouts[view.name] = results.layouts[view.name] or view
  local old = results.recall(key, row.device)
  if old then
    require("gpulua.views.live").show(old, view)
  else
    results.add(key, row, view)
  end
  return old or row
end

---@param name string
---@param point table<string, any>
---@param values table<string, any>
---@param options gpulua.RowOptions?
---@return gpulua.Row
function results.emit(name, point, values, options)
  native.check_keys(options, sweep_info.KEYS)
  options = options or {}
  local view = sweep_info.new(name, options, {})
  local row = {
    sweep = view.name,
    point = records.named(point, "point", true),
    values = records.named(values, "values"),
    device = sweep_info.device(options.device or measurement.is_one(values) and values.device or nil).id,
    status = "ok",
  }
  view.axes = check.sorted_keys(row.point)
  if not native.outbox() then
    native.sync_all()
  end
  return dispatch("row", row, view) or row
end

return results
