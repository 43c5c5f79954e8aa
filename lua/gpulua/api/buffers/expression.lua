-- From an expression of buffer:assign and its variables to a kernel.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local operands = require "gpulua.api.buffers.operands"
local own_kernels = require "gpulua.api.buffers.own_kernels"

local expression = {}

local MAX_VARIABLES, MAX_PACKETS, PACKET_BYTES = 100, 4, 16
local NUMBER_TYPES = { integer = "i64", float = "f64", boolean = "bool" }

---@class gpulua.ExpressionVariable
---@field name string
---@field value gpulua.Buffer|number|boolean
---@field type string a number's, or that of a buffer's elements
---@field size integer? of a buffer's element
---@field streamed boolean? whether the expression has `name[i]`, and the buffer has every `i`
---@field in_place boolean? whether the expression has the name nowhere else

---@param name any
---@param value any
---@return gpulua.ExpressionVariable
local function check_variable(name, value)
  if type(name) ~= "string" or not name:find("^[%a_][%w_]*$") then
    check.fail("the variables must have C++ names as keys, as in { x = x }, but one is %s", native.describe(name))
  elseif name == "i" then
    check.fail("no variable can be named i, which is the element's offset")
  elseif getmetatable(value) == "buffer" and native.is_open(value) then
    local size = operands.check_scalar(value.type, "the variable " .. name)
    return { name = name, value = value, type = value.type, size = size }
  end
  local kind = NUMBER_TYPES[math.type(value) or type(value)]
  if not kind then
    local format = "the variable %s must be an open buffer, a number or a boolean, got %s%s"
    check.fail(format, name, native.describe(value), name == "stream" and "; the options follow the variables" or "")
  end
  return { name = name, value = value, type = kind }
end

---Notes how the text reads a buffer. The kernel checks every read itself, so `streamed` only makes it quicker.
---@param variable gpulua.ExpressionVariable
---@param text string
---@param count integer the elements to set
local function note_reads(variable, text, count)
  local name, length = "%f[%w_]" .. variable.name, #variable.value
  local _, at_i = text:gsub(name .. "%s*%[%s*i%s*%]", "")
  local _, anywhere = text:gsub(name .. "%f[^%w_]", "")
  -- Without these, every part of the text is evaluated for every element, and `i` can be nothing but the offset.
  local is_simple = not (text:find("[?{&|]") or text:find("/[/*]") or text:find("%f[%w_]and%f[^%w_]"))
    and not (text:find("%f[%w_]or%f[^%w_]") or text:find("sizeof") or text:find("decltype"))
  if at_i > 0 and length < count and is_simple then
    local format = "%s[i] would read past the end of %s, which has %d elements and not %d"
    check.fail(format, variable.name, variable.name, length, count)
  end
  variable.streamed = at_i > 0 and length >= count
  variable.in_place = at_i == anywhere and not text:find("{")
end

---Checks the variables, and returns those that the text names, in the order of their names.
---@param text string
---@param given table<string, any>
---@param count integer the elements to set
---@return gpulua.ExpressionVariable[]
function expression.variables(text, given, count)
  local named = {}
  for name, value in pairs(given) do
    local variable = check_variable(name, value)
    named[#named + 1] = text:find("%f[%w_]" .. name .. "%f[^%w_]") and variable or nil
  end
  if #named > MAX_VARIABLES then
    check.fail("the expression has %d variables; the limit is %d", #named, MAX_VARIABLES)
  end
  table.sort(named, function(a, b)
    return a.name < b.name
  end)
  for _, variable in ipairs(named) do
    if variable.size then
      note_reads(variable, text, count)
    end
  end
  return named
end

---Returns a packet's elements, and a thread's packets. The widest type fills a packet. With narrower ones a thread
---takes more packets, since memory is only kept busy by many bytes under way.
---@param size integer of an element that is set
---@param variables gpulua.ExpressionVariable[]
---@return integer width
---@return integer packets
local function tile_of(size, variables)
  local widest, narrowest = size, size
  for _, variable in ipairs(variables) do
    local own = variable.streamed and variable.size or size
    widest, narrowest = math.max(widest, own), math.min(narrowest, own)
  end
  return PACKET_BYTES // widest, math.min(MAX_PACKETS, widest // narrowest)
end

local CODE = [[
namespace gpulua_expression {
struct expression { __device__ auto operator()(const long long i$declared) const { return +(
#line 1 "expression"
$text
); } };
}
#line 1 "assign"
extern "C" __global__ void gpulua_assign(void *out, long long count, void *report, bool will_be_read$parameters) {
  using namespace gpulua_data;
  assign<$type, $tile>(($type *)out, count, (overrun *)report, will_be_read, gpulua_expression::expression()$passed);
}
]]

---@param text string
---@param element string the type that is set
---@param tile string the width and the packets
---@param variables gpulua.ExpressionVariable[]
---@return string
local function code_of(text, element, tile, variables)
  local parts = { text = text, type = element, tile = tile, declared = "", parameters = "", passed = "" }
  for n, variable in ipairs(variables) do
    local own = variable.type == "bool" and "bool" or "gpulua_data::" .. variable.type
    local declared, parameters, passed = own, ("%s v%d"):format(own, n), ("number<%s>{v%d}"):format(own, n)
    if variable.size then
      declared = ("gpulua_data::buffer<%s>"):format(own)
      parameters = ("const void *v%d, long long n%d"):format(n, n)
      passed = ("array<%s, %s, %s>{v%d, n%d, %d}"):format(own, variable.streamed, tile, n, n, n)
    end
    parts.declared = ("%s, const %s %s"):format(parts.declared, declared, variable.name)
    parts.parameters, parts.passed = parts.parameters .. ", " .. parameters, parts.passed .. ", " .. passed
  end
  return (CODE:gsub("%$(%l+)", parts))
end

---Fails with the compiler's first error, without its log of gpulua's own code.
---@param text string
---@param variables gpulua.ExpressionVariable[]
---@param problem any
local function fail_to_compile(text, variables, problem)
  local reason = tostring(problem):find("does not compile") and problem:match("error: ([^\n]*)")
  if not reason then
    error(problem, 0)
  end
  local names = { "i (i64)" }
  for n, variable in ipairs(variables) do
    names[n + 1] = (variable.size and "%s[] (%s)" or "%s (%s)"):format(variable.name, variable.type)
  end
  check.fail("the expression '%s' does not compile: %s; it can use %s", text, reason, table.concat(names, ", "))
end

---Returns the kernel that sets the target. It takes the target, its length, a report of 3 integers, whether that will
---be read, and then each number, or each buffer and its length.
---@param text string
---@param target gpulua.Buffer
---@param variables gpulua.ExpressionVariable[]
---@return gpulua.Kernel
---@return integer elements that one thread sets
function expression.kernel(text, target, variables)
  local width, packets = tile_of(operands.check_scalar(target.type, "the buffer"), variables)
  local code = code_of(text, target.type --[[@as string]], width .. ", " .. packets, variables)
  local kernel = own_kernels.cached(target, code, function(context)
    local compiled, result = pcall(own_kernels.compile, context, "assign.h", code, "gpulua_assign")
    return compiled and result or fail_to_compile(text, variables, result)
  end)
  return kernel --[[@as gpulua.Kernel]], width * packets
end

return expression
