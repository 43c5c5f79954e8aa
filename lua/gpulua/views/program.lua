-- A program's profile as tables that fit a terminal: where its GPU time went, and where the host waited.
local calls = require "gpulua.views.calls"
local cpp_names = require "gpulua.util.cpp_names"
local grid = require "gpulua.views.grid"
local row_text = require "gpulua.results.row_text"
local strings = require "gpulua.util.strings"

local program = {}

-- The most rows of a table, and of one kernel's lines. One more row adds up the rest.
local MAX_ROWS, MAX_LINES = 20, 3
local MIN_NAME_WIDTH, MAX_PLACE_WIDTH = 12, 28
-- A terminal that is narrower than this goes without those columns.
local NARROW_WIDTH, DISPENSABLE = 80, { share = true, bytes = true }
local UNITS = { GPU = "s", host = "s", mean = "s", busy = "s", idle = "s", bytes = "B", bandwidth = "B/s" }

---A row has `name`, figures by heading, and perhaps `depth`, `note`, `count`, `file`, `line` and `func`.
---@alias gpulua.ProgramRow table<string, any>

---@param row gpulua.ProgramRow
---@param files table<string, string>
---@param width integer
---@return string
local function place_of(row, files, width)
  if not row.file then
    return cpp_names.shorten(strings.legible(row.func or ""), width)
  end
  local line, file = ":" .. row.line, files[row.file]
  while strings.width(file) + #line > width and file:find("/.") do
    file = file:gsub("^/?[^/]*/", "")
  end
  return strings.shorten(file, width - #line) .. line
end

---@param heading string
---@param value number?
---@return string
local function figure(heading, value)
  return value and heading:find("share") and ("%.1f%%"):format(100 * value) or row_text.text(value, UNITS[heading])
end

---@param headings string[] of the figures, and last of the names
---@param rows gpulua.ProgramRow[]
---@param width integer
---@return string
local function table_of(headings, rows, width)
  local sheet, lines, files, kernels, has_places = grid.new(), {}, calls.short_names(rows), {}, false
  for i, row in ipairs(rows) do
    lines[i], has_places = {}, has_places or row.func ~= nil
    kernels[#kernels + 1] = row.is_kernel and strings.legible(row.name) or nil
    for _, heading in ipairs { table.unpack(headings, 1, #headings - 1) } do
      if width >= NARROW_WIDTH or not DISPENSABLE[heading] then
        sheet:put(lines[i], "v" .. heading, heading, figure(heading, row[heading]), false)
      end
    end
  end
  local place_width = math.max(MIN_NAME_WIDTH, math.min(MAX_PLACE_WIDTH, (width - sheet:width()) // 3))
  for i, row in ipairs(has_places and rows or {}) do
    sheet:put(lines[i], "line", "line", place_of(row, files, place_width), true)
  end
  local room = math.max(MIN_NAME_WIDTH, width - sheet:width() - 2)
  for i, row in ipairs(rows) do
    local indent, note = ("  "):rep(math.min(row.depth or 0, room // 6)), row.note or ""
    local name, left = strings.legible(row.name), math.max(MIN_NAME_WIDTH // 2, room - #indent - #note)
    name = row.is_kernel and cpp_names.shorten_all(kernels, left)[name] or strings.shorten(name, left)
    sheet:put(lines[i], "name", headings[#headings], indent .. name .. note, true)
  end
  local texts = { "\n" .. sheet:format() }
  for i, line in ipairs(lines) do
    texts[i + 1] = sheet:format(line)
  end
  return rows[1] and table.concat(texts) or ""
end

---Returns the first rows, and one more that adds up the others.
---@param rows gpulua.ProgramRow[]
---@param limit integer
---@param noun string
---@return gpulua.ProgramRow[]
local function first_of(rows, limit, noun)
  if #rows <= limit + 1 then
    return rows
  end
  local rest, count = { depth = rows[1].depth }, 0
  for i = limit + 1, #rows do
    count = count + (rows[i].count or 1)
    for _, key in ipairs { "GPU", "host", "share", "calls", "bytes" } do
      rest[key] = rows[i][key] and (rest[key] or 0) + rows[i][key] or rest[key]
    end
  end
  rest.name = ("%d more %s"):format(count, noun)
  return table.move({ rest }, 1, 1, limit + 1, table.move(rows, 1, limit, 1, {}))
end

---@param found gpulua.ProgramSummary
---@param each gpulua.ProgramLine
---@param name string
---@return gpulua.ProgramRow
local function timed_row(found, each, name)
  local row = { name = name, calls = each.calls, file = each.file, line = each.line, func = each.func }
  row.GPU, row.share = each.total > 0 and each.total or nil, each.total > 0 and each.total / found.gpu or nil
  return row
end

---Returns a row for each kernel or kind of copy. One that has several lines is followed by rows for those.
---@param found gpulua.ProgramSummary
---@param list gpulua.ProgramWork[]
---@param noun string
---@return gpulua.ProgramRow[]
local function work_rows(found, list, noun)
  local heads, rows, has_several_gpus = {}, {}, false
  for _, used in ipairs(found.gpus) do
    has_several_gpus = has_several_gpus or used.id ~= found.gpus[1].id
  end
  for i, each in ipairs(list) do
    local row = timed_row(found, each, each.name)
    row.mean, row.bytes, row.bandwidth, row.work, row.is_kernel = each.mean, each.bytes, each.bandwidth, each, true
    local place = each.rank and "rank " .. each.rank or has_several_gpus and each.device
    row.note = (place and " [" .. place .. "]" or "") .. (each.missing and " [" .. each.missing .. " missing]" or "")
    heads[i] = row
  end
  for _, head in ipairs(first_of(heads, MAX_ROWS, noun)) do
    local lines = {}
    rows[#rows + 1] = head
    for i, line in ipairs(head.work and head.work.lines[2] and head.work.lines or {}) do
      local name = line.file and "in " .. line.func or line.func and "" or "no line"
      head.file, head.func, lines[i] = nil, nil, timed_row(found, line, name)
      lines[i].depth, lines[i].mean = 1, not head.work.missing and line.total / line.calls or nil
      lines[i].bytes, lines[i].bandwidth = line.bytes, line.bytes and line.bytes / line.total
    end
    lines = first_of(lines, MAX_LINES, "lines")
    table.move(lines, 1, #lines, #rows + 1, rows)
  end
  return rows
end

---Returns a row for each line's calls of some operations, whatever regions they lie in. The longest come first.
---@param entries gpulua.ProfileEntry[]
---@param is_wanted fun(operation: string): any
---@return gpulua.ProgramRow[]
local function host_rows(entries, is_wanted)
  local rows, known = {}, {}
  for _, entry in ipairs(entries) do
    if entry.inclusive and is_wanted(entry.operation) then
      local key = ("%s\0%s\0%s\0%s"):format(entry.title, entry.file, entry.line, entry.func)
      local row = known[key] or { name = entry.title, file = entry.file, line = entry.line, func = entry.func }
      rows[#rows + 1], known[key] = not known[key] and row or nil, row
      row.host, row.calls = (row.host or 0) + entry.inclusive, (row.calls or 0) + entry.calls
      row.bytes = entry.bytes and (row.bytes or 0) + entry.bytes or row.bytes
    end
  end
  table.sort(rows, function(one, other)
    return one.host > other.host
  end)
  return first_of(rows, MAX_ROWS // 2, "lines")
end

---Returns the regions and the graph launches as a tree, with each graph's work. Where they are many, the longest stay.
---@param found gpulua.ProgramSummary
---@return gpulua.ProgramRow[]
local function region_rows(found)
  local all, order, rows, kept = {}, {}, {}, {}
  for _, entry in ipairs(found.entries) do
    local is_item = not entry.inclusive and entry.depth > 1
    if is_item or entry.operation == "region" or entry.operation == "graph launch" then
      local row = { name = entry.name or entry.title, depth = entry.depth - 1, is_kernel = is_item, place = #all }
      row.GPU, row.share = entry.gpu, entry.gpu and entry.gpu / found.gpu
      row.host, row.calls = entry.inclusive, entry.calls
      if not is_item then
        row.file, row.line, row.func = entry.file, entry.line, entry.func
      end
      all[#all + 1], order[#all + 1] = row, row
    end
  end
  table.sort(order, function(one, other)
    return (one.GPU or 0) > (other.GPU or 0) or one.GPU == other.GPU and one.place < other.place
  end)
  for i = 1, math.min(#order, 2 * MAX_ROWS) do
    kept[order[i]] = true
  end
  for _, row in ipairs(all) do
    rows[#rows + 1] = kept[row] and row or nil
  end
  rows[#rows + 1] = #rows < #all and { name = ("%d shorter ones"):format(#all - #rows) } or nil
  return rows
end

---Returns each process's share and each thread's, unless there is only one thread.
---@param found gpulua.ProgramSummary
---@return gpulua.ProgramRow[]
local function thread_rows(found)
  local function row_of(name, seconds, records, depth)
    local timed = seconds and seconds > 0 and seconds or nil
    return { name = name, GPU = timed, share = timed and timed / found.gpu, calls = records, depth = depth }
  end
  local heads, rows = {}, {}
  for i, process in ipairs(found.processes) do
    heads[i] = row_of(process.label, process.gpu, process.records)
    heads[i].threads = process.threads[2] and process.threads
  end
  for _, head in ipairs(first_of(heads, 2 * MAX_ROWS, "processes")) do
    local threads = {}
    for i, entries in ipairs(head.threads or {}) do
      threads[i] = row_of(("thread %d (%s)"):format(i, entries[1].name), entries[1].gpu, entries[1].records, 1)
      threads[i].count = entries[1].calls
    end
    rows[#rows + 1], threads = head, first_of(threads, MAX_ROWS, "threads")
    table.move(threads, 1, #threads, #rows + 1, rows)
  end
  return rows[2] and rows or {}
end

---@param found gpulua.ProgramSummary
---@return gpulua.ProgramRow[]
local function gpu_rows(found)
  local rows = {}
  for i, used in ipairs(found.gpus) do
    local name = ("%s, %s"):format(used.id, found.processes[2] and "for " .. used.process or used.name)
    rows[i] = { name = name, busy = used.busy, idle = used.idle }
    rows[i]["idle share"] = used.busy > 0 and used.idle / (used.busy + used.idle) or nil
  end
  return first_of(rows, 2 * MAX_ROWS, "GPUs or processes")
end

---@param ending gpulua.Ending
---@return string
function program.ending(ending)
  return ending.signal and ("was killed by signal %d (%s)"):format(ending.signal, ending.signal_name)
    or ("ended with status %d"):format(ending.status)
end

---@param found gpulua.ProgramSummary
---@param width integer
---@return string
function program.text(found, width)
  local function is_allocation(operation)
    return operation == "alloc" or operation == "free"
  end
  local function is_wait(operation)
    return operation == "sync" or operation:find("load$") and operation ~= "module load" or operation:find("copy$")
  end
  local ending = found.ending.status ~= 0 and ", and " .. program.ending(found.ending) or ""
  local after = (" ran for %s%s"):format(row_text.text(found.ending.time, "s"), ending)
  local command = strings.legible(table.concat(found.words, " "))
  return table.concat {
    strings.shorten(command, math.max(MIN_NAME_WIDTH, width - #after)) .. after .. "\n",
    table_of({ "busy", "idle", "idle share", "GPU" }, gpu_rows(found), width),
    table_of({ "GPU", "share", "calls", "mean", "kernel" }, work_rows(found, found.kernels, "kernels"), width),
    table_of({ "GPU", "share", "calls", "bytes", "bandwidth", "copy" }, work_rows(found, found.copies, "kinds"), width),
    table_of({ "host", "calls", "bytes", "allocation" }, host_rows(found.entries, is_allocation), width),
    table_of({ "host", "calls", "wait" }, host_rows(found.entries, is_wait), width),
    table_of({ "GPU", "share", "host", "calls", "region or graph" }, region_rows(found), width),
    table_of({ "GPU", "share", "calls", "process or thread" }, thread_rows(found), width),
  }
end

return program
