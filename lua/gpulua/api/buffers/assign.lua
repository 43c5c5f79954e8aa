-- buffer:assign, which sets each element from a C++ expression, and buffer:to, which converts by one.
local check = require "gpulua.util.check"
local expression = require "gpulua.api.buffers.expression"
local native = require "gpulua.native"
local operands = require "gpulua.api.buffers.operands"
local own_kernels = require "gpulua.api.buffers.own_kernels"
local run_session = require "gpulua.api.run_session"

local assign = {}

local BLOCK = 256
---The expressions that count as sources of the run already.
---@type table<string, boolean>
local recorded = {}

---Returns the zeroed buffers in which a kernel tells of a read outside a buffer: one for calls that wait and then read
---it, and one for queued calls, whose kernel fails instead.
---@param context gpulua.Context
---@return table<boolean, gpulua.Buffer> reports by whether the call waits
local function new_reports(context)
  local function new_report()
    return native.make_internal(context:alloc("i64", 3, { memory = "pinned" }))
  end
  return { [true] = native.zero(new_report()), [false] = native.zero(new_report()) }
end

---Fails if the kernel has read outside a buffer.
---@param report gpulua.Buffer
---@param variables gpulua.ExpressionVariable[]
local function check_report(report, variables)
  local position, offset, i = table.unpack(report:get(0, 3, { stream = report.context.default_stream }))
  if position ~= 0 then
    local name, length = variables[position].name, #variables[position].value
    check.fail("the expression reads %s[%d] for i = %d, but %s has %d elements", name, offset, i, name, length)
  end
end

---Returns the kernel's arguments for the variables. It gets a copy of a buffer that it cannot reach, and of one in
---which a thread might read what another has set.
---@param out gpulua.Buffer
---@param variables gpulua.ExpressionVariable[]
---@param temporaries gpulua.Temporaries
---@return any[]
local function arguments_of(out, variables, temporaries)
  local arguments = {}
  for _, variable in ipairs(variables) do
    local value = variable.value --[[@as gpulua.Buffer]]
    if variable.size then
      local shared, same_places = native.overlap(out, value)
      local usable = operands.is_reachable(value, out.context) and (not shared or same_places and variable.in_place)
      table.insert(arguments, usable and value or temporaries:copy_of(value))
    end
    table.insert(arguments, variable.size and #value or value)
  end
  return arguments
end

---@param kind "assign"|"convert"
---@param target gpulua.Buffer
---@param text string
---@param given table<string, any>
---@param stream gpulua.Stream?
---@param owner gpulua.Buffer in the target's context; the kernel is kept for at least as long as this buffer
local function evaluate(kind, target, text, given, stream, owner)
  local variables = expression.variables(text, given, #target)
  local kernel, per_thread = expression.kernel(text, target, variables)
  local reports = own_kernels.cached(owner, "reports", new_reports)
  local configuration = { grid = (#target - 1) // (BLOCK * per_thread) + 1, block = BLOCK, stream = stream }
  local temporaries <close> = operands.temporaries(target.context, stream)
  native.buffer_operation(kind, target, stream, function(waits)
    if #target == 0 then
      return
    end
    local out = operands.is_reachable(target, target.context) and target or temporaries:like(target)
    local arguments, report = arguments_of(out, variables, temporaries), reports[waits]
    kernel:launch(configuration, out, #out, waits and native.zero(report) or report, waits, table.unpack(arguments))
    if waits then
      check_report(report, variables)
    end
    if out ~= target then
      target:copy_from(out, { stream = stream })
    end
  end)
end

---@param target gpulua.Buffer
---@param text string
---@param variables table<string, gpulua.Buffer|number|boolean>?
---@param options gpulua.OnStream?
---@return gpulua.Buffer
function assign.assign(target, text, variables, options)
  check.type(text, "string", "the expression")
  check.optional(variables, "table", "the variables")
  evaluate("assign", target, text, variables or {}, operands.check_stream(target, options), target)
  if not recorded[text] then
    recorded[text] = true
    run_session.source("<expression>", text)
  end
  return target
end

---@param source gpulua.Buffer
---@param element string
---@param options gpulua.ConvertOptions?
---@return gpulua.Buffer
function assign.to(source, element, options)
  operands.check_scalar(source.type, "the buffer")
  local stream = operands.check_stream(source, options, "name", "memory")
  local name, memory = (options or {}).name, (options or {}).memory
  local placement = { name = name, memory = memory == nil and source.memory or memory }
  placement.numa = memory == nil and source.numa or nil
  local target = source.context:alloc(element, source.shape, placement)
  local converted, problem = pcall(function()
    operands.check_scalar(target.type, "the converted buffer")
    evaluate("convert", target, "x[i]", { x = source }, stream, source)
  end)
  if not converted then
    target:close()
    error(problem, 0)
  end
  return target
end

return assign
