-- gpu.emit, and the order in which a run's records leave the script's process.
local check = require "gpulua.check"
local measured = require "gpulua.measured"
local native = require "gpulua.native"
local records = require "gpulua.records"

local results = {}

---@class gpulua.Sink
---@field write fun(line: string)
---@field run fun(): string makes the run record

---@type gpulua.Sink?
local sink
---Records that wait for the run record, which is put off so that a run that never gets going touches no file.
---@type string[]?
local waiting = {}
---@type table<string, boolean>, table<string, boolean>, table<string, boolean>
local sweeps, identities, sources = {}, {}, {}

---@param to gpulua.Sink
function results.send_to(to)
  sink = to
end

---Writes the run record, unless that is done.
function results.begin()
  if sink and waiting then
    sink.write(sink.run() .. table.concat(waiting))
    waiting = nil
  end
end

---@param kind "sweep"|"source"|"row"
---@param fields table
local function record(kind, fields)
  if sink and waiting then
    table.insert(waiting, records.line(kind, fields))
  elseif sink then
    sink.write(records.line(kind, fields))
  end
end

local handlers = {}

---A worker's rows and sources wait for the join.
---@param handler "row"|"source"
---@param ... any
local function dispatch(handler, ...)
  local outbox = native.outbox()
  if outbox then
    table.insert(outbox, table.pack(handler, ...))
  else
    handlers[handler](...)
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
function handlers.source(name, hash)
  if not sources[hash .. name] then
    sources[hash .. name] = true
    record("source", { name = name, hash = hash })
  end
end

---Notes a kernel source or Lua module that the results depend on.
---@param name string
---@param text string
function results.source(name, text)
  dispatch("source", name, native.hash(text))
end

---@param row gpulua.Row
---@param layout gpulua.Layout
function handlers.row(row, layout)
  local point = native.json(row.point)
  local identity = native.json({ row.sweep, point, row.device })
  if identities[identity] then
    check.fail(
      "'%s' already has a row for the point %s on %s; give each row a point of its own",
      row.sweep,
      point,
      row.device
    )
  end
  identities[identity] = true
  results.begin()
  if not sweeps[row.sweep] then
    sweeps[row.sweep] = true
    record("sweep", { name = row.sweep, axes = records.list(check.sorted_keys(row.point)), units = layout.units })
  end
  record("row", row)
  if measured.is_one(row.values) then
    measured.show(row, layout)
  elseif not layout.quiet then
    require("gpulua.table_view").show(row, layout)
  end
end

---@param value any
---@param what string
---@param whole boolean?
---@return table
local function named_values(value, what, whole)
  check.type(value, "table", what)
  if value[1] ~= nil then
    check.fail("%s must have names, as in { n = 4 }, and not be a list", what)
  end
  return setmetatable(records.plain(value, what, whole), nil)
end

---@param name string
---@param point table<string, any>
---@param values table<string, any>
---@param options gpulua.EmitOptions?
---@return gpulua.Row
function results.emit(name, point, values, options)
  check.type(name, "string", "the name")
  native.check_keys(options, { "units", "columns", "device", "quiet" })
  options = options or {}
  check.optional(options.quiet, "boolean", "quiet")
  local wanted = options.device or measured.is_one(values) and values.device or nil
  local device = getmetatable(wanted) == "device" and wanted or gpu.device(wanted --[[@as string]])
  local row = {
    sweep = records.plain({ name }, "the name")[1],
    point = named_values(point, "point", true),
    values = named_values(values, "values"),
    device = device.id,
    status = "ok",
  }
  local layout = {
    units = named_values(options.units or {}, "units"),
    columns = options.columns and records.plain(check.list(options.columns, "string", "columns"), "columns"),
    quiet = options.quiet,
  }
  for key, unit in pairs(layout.units) do
    check.type(unit, "string", "units." .. key)
  end
  if measured.is_one(row.values) then
    measured.add_units(row.values, layout.units)
  end
  if not native.outbox() then
    native.sync_all()
  end
  dispatch("row", row, layout)
  return row
end

return results
