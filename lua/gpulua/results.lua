-- gpu.emit, and the order in which a run's records leave the script's process.
local check = require "gpulua.check"
local layout = require "gpulua.layout"
local measured = require "gpulua.measured"
local native = require "gpulua.native"
local records = require "gpulua.records"
local sources = require "gpulua.sources"

---@class gpulua.results
---@field link gpulua.Link set by the runner, so nil in a worker
---@field in_sweep boolean? whether a sweep is under way; nil until the first
---@field any_failed boolean?
---@field layouts table<string, gpulua.Layout> by name
local results = { layouts = {} }

---Records that wait for the run record, which is put off so that a run that never gets going touches no file.
---@type string[]?
local waiting = {}
---@type table<string, boolean>, table<string, boolean>
local declared, noted = {}, {}
---By device, then by key.
---@type table<string, table<string, boolean>>
local identities = {}

---Writes the run record, unless that is done.
function results.begin()
  if waiting then
    table.insert(waiting, 1, results.link.run_record())
    results.link.write(table.concat(waiting))
    waiting = nil
  end
end

---@param view gpulua.Layout
---@return boolean
local function is_declared(view)
  local earlier = results.link.earlier
  return declared[view.name] or earlier ~= nil and earlier.data.named[view.name] ~= nil
end

---@param key string
---@param device string
function results.check_unused(key, device)
  if identities[device] and identities[device][key] then
    local name, point = records.read_key(key)
    local format = "'%s' already has a row for the point %s on %s; give each row a point of its own"
    check.fail(format, name, native.json(point), device)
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

---The row that an earlier process made for a point, if one did.
---@param key string
---@param device string?
---@return gpulua.Row?
function results.recall(key, device)
  local row = results.link.earlier and results.link.earlier:take(key, device)
  if row then
    results.link.admit()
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
  count(key, row)
  results.begin()
  measured.add_units(row.values, view.units)
  local heading = is_declared(view) and "" or layout.record(view)
  declared[view.name] = true
  if results.link.earlier then
    results.link.earlier.replaying = false
  end
  results.link.write(heading .. records.line("row", row), ends_point)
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
  if noted[hash .. name] or earlier and earlier.hashes[hash] then
    return
  elseif earlier and not results.in_sweep and not earlier:expects(hash) then
    results.link.admit()
    results.link.reject(("the source %s has changed"):format(name == "<source>" and "of a kernel" or name))
  end
  noted[hash .. name] = true
  local fields = { name = name, hash = hash, path = path and sources.portable(path) }
  local line = records.line("source", records.plain(fields, "source"))
  if waiting then
    table.insert(waiting, line)
  else
    results.link.write(line)
  end
end

---Notes a kernel source or Lua module that the results depend on.
---@param name string
---@param bytes string
---@param path string? the file that they are from
function results.source(name, bytes, path)
  dispatch("source", name, native.hash(bytes), path)
end

---@param row gpulua.Row
---@param view gpulua.Layout
---@return gpulua.Row recorded
function handlers.row(row, view)
  local key = records.key(row.sweep, row.point)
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
  native.check_keys(options, layout.KEYS)
  options = options or {}
  local view = layout.new(name, options, {})
  local row = {
    sweep = view.name,
    point = records.named(point, "point", true),
    values = records.named(values, "values"),
    device = layout.device(options.device or measured.is_one(values) and values.device or nil).id,
    status = "ok",
  }
  view.axes = check.sorted_keys(row.point)
  if not native.outbox() then
    native.sync_all()
  end
  return dispatch("row", row, view) or row
end

return results
