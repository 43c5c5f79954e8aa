-- Reads nvdisasm's listing: each instruction's text, source lines and registers, and which instructions can precede it.
local strings = require "gpulua.util.strings"

local sass = {}

---@class gpulua.Frame
---@field file string
---@field line integer

---@class gpulua.SassInstruction
---@field offset integer in its section
---@field text string
---@field opcode string with its modifiers, such as "LDG.E.64"
---@field name string without them
---@field operands string
---@field guard string? its predicate
---@field frames gpulua.Frame[] its line, and then each line that this was inlined at
---@field routine string the symbol of its function. A kernel's section also has the functions that only it calls
---@field target string? the label or the function that it jumps to or calls
---@field destination gpulua.SassInstruction? the one that it jumps to
---@field before gpulua.SassInstruction[] those that can run just before it, in its function
---@field reads table<string, boolean>? registers and predicates, once sass.registers has been called
---@field writes table<string, boolean>?

local ENDS = strings.set "BRA BRX BRXU JMP JMX EXIT RET"
local WITHOUT_RESULT = strings.set "BAR BRA BRX BRXU CALL JMP JMX RET EXIT NANOSLEEP WARPSYNC"

---@param instruction gpulua.SassInstruction
---@return boolean
local function falls_through(instruction)
  local is_conditional = instruction.guard or instruction.opcode:find("%.DIV") or instruction.operands:find("U?P%d")
  return not ENDS[instruction.name] or is_conditional and true or false
end

---@param section gpulua.SassInstruction[]
---@param labels table<string, gpulua.SassInstruction>
local function link(section, labels)
  for i, each in ipairs(section) do
    local next_one = section[i + 1]
    if next_one and next_one.routine == each.routine and falls_through(each) then
      table.insert(next_one.before, each)
    end
    if ENDS[each.name] and each.name ~= "RET" and labels[each.target] then
      each.destination = labels[each.target]
      table.insert(each.destination.before, each)
    end
  end
end

---Returns the path that a line table stands for. The compiler writes a byte beyond ASCII as an octal escape, and then
---takes the last backslash for the slash after the folder.
---@param written string
---@return string
function sass.path(written)
  return (written:gsub("(\\[23]%d%d)/([23]%d%d[^/]*)$", "%1\\%2"):gsub("\\([0-3][0-7][0-7])", function(octal)
    return string.char(tonumber(octal, 8))
  end))
end

---Returns the instructions of one section, as new tables. There are none if the listing lacks it.
---@param listing string
---@param symbol string of its kernel or function
---@return gpulua.SassInstruction[]
function sass.parse(listing, symbol)
  local section, labels, pending, routine, frames, is_new_place = {}, {}, {}, "", {}, true
  local start = listing:match("%.section%s+%.text%." .. symbol:gsub("%p", "%%%0") .. ",()")
  for row in listing:gmatch("[^\n]+", start or #listing + 1) do
    local offset, text = row:match("^%s*/%*(%x+)%*/%s+(.-)%s*;")
    local file, line = row:match('^%s*//## File "(.-)", line (%d+)')
    local label = not offset and row:match("^(%S+):$")
    if offset then
      local guard, rest = text:match("^@!?(%w+)%s+(.*)")
      local opcode, operands = (rest or text):match("^(%S*)%s*(.*)")
      local each = { offset = tonumber(offset, 16), text = text, opcode = opcode, operands = operands, guard = guard }
      each.name, each.target, each.before = opcode:match("^[^.]*"), operands:match("`%((.-)%)"), {}
      each.frames, each.routine, is_new_place = frames, routine, true
      section[#section + 1] = each
      while pending[1] do
        labels[table.remove(pending)] = each
      end
    elseif file then
      frames, is_new_place = is_new_place and {} or frames, false
      table.insert(frames, { file = sass.path(file), line = tonumber(line) })
    elseif row:find("^%s*%.section%s+%.text%.") then
      break
    elseif label and label:find("^%.") then
      table.insert(pending, label)
    elseif label then
      routine, frames = label, {}
    end
  end
  link(section, labels)
  return section
end

---Returns how many registers in a row an instruction's data operand has.
---@param instruction gpulua.SassInstruction
---@return integer
local function data_width(instruction)
  local opcode, name = instruction.opcode, instruction.name
  local matrices = opcode:match("^%a+SM%..*%.([24])$")
  local is_wide = opcode:find("%.[USF]?64") and name ~= "SHF" or name:find("^D[AMFS]") or name:find("^T[EL][XD]")
  return math.tointeger(matrices) or (opcode:find("%.128") or name:find("MMA$")) and 4 or is_wide and 2 or 1
end

---@param set table<string, boolean>
---@param operand string
---@param width integer
local function add_registers(set, operand, width)
  local is_address = operand:find("[", 1, true)
  for kind, number, suffix in operand:gmatch("%f[%w_](U?[RP])(%d+)([.%w]*)") do
    local count = kind:find("P") and 1 or suffix:find("^%.64") and 2 or is_address and 1 or width
    for i = 0, count - 1 do
      set[kind .. number + i] = true
    end
  end
end

---Returns the registers and predicates that an instruction reads, and those that it writes. Its results come first:
---any predicates, and then one register, or two for a texture.
---@param instruction gpulua.SassInstruction
---@return table<string, boolean> reads
---@return table<string, boolean> writes
function sass.registers(instruction)
  if not instruction.reads then
    local reads, writes, width, name = {}, {}, data_width(instruction), instruction.name
    local results = WITHOUT_RESULT[name] and 0 or name:find("^T[EL][XD]") and 2 or 1
    for operand in instruction.operands:gsub("`%b()", ""):gmatch("%s*([^,]+)") do
      local is_predicate = operand:find("^U?P[%dT]$")
      results = (is_predicate or operand:find("^U?R[%dZ]") and not name:find("SETP")) and results or 0
      add_registers(results > 0 and writes or reads, operand, width)
      results = is_predicate and results or math.max(0, results - 1)
    end
    add_registers(reads, instruction.guard or "", 1)
    instruction.reads, instruction.writes = reads, writes
  end
  return instruction.reads, instruction.writes
end

return sass
