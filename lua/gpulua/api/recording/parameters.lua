-- What a recorded kernel's C++ symbol tells of its parameters. That of an extern "C" or a Triton kernel tells nothing.
local native = require "gpulua.native"

local parameters = {}

---@type table<string, string> gpulua's types by their C++ names
local SCALARS = {}
for element, names in pairs {
  f16 = "__half,c10::Half,cutlass::half_t",
  bf16 = "__nv_bfloat16,c10::BFloat16,cutlass::bfloat16_t",
  f32 = "float",
  f64 = "double",
  i8 = "signed char",
  u8 = "unsigned char,bool",
  i16 = "short",
  u16 = "unsigned short",
  i32 = "int",
  u32 = "unsigned int",
  i64 = "long,long long",
  u64 = "unsigned long,unsigned long long",
} do
  for name in names:gmatch("[^,]+") do
    SCALARS[name] = element
  end
end

local VECTORS = { float2 = "f32", float4 = "f32", double2 = "f64", __half2 = "f16", __nv_bfloat162 = "bf16" }

---@class gpulua.ParameterType
---@field spelling string
---@field is_pointer boolean
---@field is_const boolean whether it points to const
---@field element string? the type of the number, or of those that it points to

---@param element string
---@return integer bytes
function parameters.size_of(element)
  return tonumber(element:match("%d+")) // 8
end

---@param spelling string
---@return gpulua.ParameterType
function parameters.parse(spelling)
  local target, is_const = spelling:match("^(.*)%*[%w_ ]*$"), false
  local bare = (target or spelling):gsub("%f[%w_]%a+%f[^%w_]", function(word)
    is_const = is_const or word == "const"
    return (word == "const" or word == "volatile") and "" or nil
  end):match("^%s*(.-)%s*$")
  local element = SCALARS[bare] or target and VECTORS[bare] or nil
  return { spelling = spelling, is_pointer = target ~= nil, is_const = is_const, element = element }
end

---Returns the types of a kernel's parameters, or none if the symbol does not give that many.
---@param symbol string
---@param count integer
---@return gpulua.ParameterType[]
function parameters.of_symbol(symbol, count)
  local name, signature = native.demangle(symbol)
  local inner, found, depth, first = signature:match("%b()$"), {}, 0, 2
  for at, mark in (name ~= signature and inner or ""):gmatch("()([<>(){}%[%],])") do
    if depth == 1 and (mark == "," or at == #inner) and at > first then
      found[#found + 1], first = parameters.parse(inner:sub(first, at - 1)), at + 2
    end
    depth = depth + (mark:find("[<({%[]") and 1 or mark == "," and 0 or -1)
  end
  return #found == count and found or {}
end

---Whether an argument that equals a texture's handle is one. Other kinds of 64-bit numbers are `long` on Linux.
---@param parameter gpulua.ParameterType?
---@return boolean
function parameters.may_be_texture(parameter)
  return not parameter or parameter.spelling == "unsigned long long" or not (parameter.element or parameter.is_pointer)
end

return parameters
