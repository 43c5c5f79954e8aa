-- Checks that a replay gives what the program got, and that a variant gives what the recorded kernel does.
local check = require "gpulua.util.check"
local comparison = require "gpulua.api.recording.comparison"
local copies = require "gpulua.api.recording.copies"
local native = require "gpulua.native"
local strings = require "gpulua.util.strings"

local verification = {}

-- A replay that differs is repeated this often, or for this long, to see whether the kernel's output varies. If so,
-- the program's output may be this many times as far from a replay's as those are from each other, and a little more.
local MAX_REPLAYS, MIN_REPLAYS, MAX_SECONDS, SPREAD, SLACK = 32, 3, 2, 16, 64
local NAN_BYTE = 0xFF

---@param loaded gpulua.Loaded
---@return string
local function name_of(loaded)
  return strings.shorten(strings.printable((native.demangle(loaded.manifest.symbol))), 60)
end

verification.name_of = name_of

---@param loaded gpulua.Loaded
---@return string
local function what_may_be_missing(loaded)
  local textures = loaded.manifest.has_textures and "a texture whose handle is not an argument of its own, " or ""
  return ("It may use what a recording cannot hold: %spageable memory, the GPU's heap, or a pointer that lies outside "
    .. "its allocation"):format(textures)
end

---Replays the recorded launch. Returns how it differs from the program's, unless that is because its output varies.
---@param loaded gpulua.Loaded
---@param criteria gpulua.Criteria
---@return string? problem
---@return boolean? varies
local function compare_with_program(loaded, criteria)
  local memory, expected = loaded.memory, {}
  local held <close> = copies.new(memory)
  for _, piece in ipairs(memory.pieces) do
    expected[piece] = piece.expected
  end
  loaded.original:run()
  local problem, unexplained = comparison.of(memory, expected, criteria)
  local first, started = problem and held:take_outputs(), gpu.now()
  for replays = 1, first and MAX_REPLAYS or 0 do
    memory:restore()
    loaded.original:run()
    for piece, spread in pairs((select(2, comparison.of(memory, first --[[@as table]], criteria)))) do
      local own = unexplained[piece]
      if own and own.count <= SPREAD * spread.count + SLACK and own.largest <= SPREAD * spread.largest then
        unexplained[piece] = nil
      end
    end
    if not next(unexplained) then
      return nil, true
    elseif replays >= MIN_REPLAYS and gpu.now() - started > MAX_SECONDS then
      break
    end
  end
  return problem and select(2, next(unexplained)).text
end

---Readies the memory for calls. Before the first, it replays the recorded launch on the recorded data, and notes
---whether that gives what the program got.
---@param loaded gpulua.Loaded
function verification.begin(loaded)
  local memory = loaded.memory
  if native.in_body() then
    check.fail("a recording is restored before each call, so it cannot run inside a function that is measured, a "
      .. "reset, a capture or a task; give the recording itself as the body")
  elseif not loaded.is_tried then
    local held <close> = copies.new(memory)
    for piece, overwritten in pairs(held:take_outputs()) do
      held.saved[piece.live] = overwritten
    end
    local has_run, problem, varies = pcall(compare_with_program, loaded, {})
    if not has_run and native.fault() then
      check.fail("the replay of %s failed: %s. %s", name_of(loaded), native.fault(), what_may_be_missing(loaded))
    end
    loaded.problem, loaded.varies = has_run and problem or nil, varies
    loaded.is_tried = has_run or error(problem, 0)
  end
  memory:save_start()
end

---Fails if the recorded launch does not replay rightly.
---@param loaded gpulua.Loaded
function verification.refuse_if_wrong(loaded)
  if loaded.problem then
    local format = "a replay of %s does not give what the program got: %s. %s. If the difference is one of rounding, "
      .. "check the recording with a tolerance first"
    check.fail(format, name_of(loaded), loaded.problem, what_may_be_missing(loaded))
  end
end

---@param loaded gpulua.Loaded
---@param criteria gpulua.Criteria
---@return boolean varies
function verification.check_original(loaded, criteria)
  verification.begin(loaded)
  local problem, varies = compare_with_program(loaded, criteria)
  if problem then
    local cause = loaded.problem and what_may_be_missing(loaded) or "The script has changed the recorded data"
    local format = "check of %s failed: a replay does not give what the program got: %s. %s"
    check.fail(format, name_of(loaded), problem, cause)
  end
  loaded.problem, loaded.varies = nil, loaded.varies or varies
  return varies == true
end

---@param piece gpulua.Piece
---@return integer
local function bytes_before_pointers(piece)
  for _, extent in ipairs(piece.region.pointers) do
    if extent[1] + extent[2] > piece.offset then
      return math.max(0, math.min(extent[1] - piece.offset, #piece.live))
    end
  end
  return #piece.live
end

---Finds the bytes of a piece that the recorded kernel writes without reading them. The program may have had the right
---values there already, as in a loop, and a variant that writes nothing must not pass.
---@param loaded gpulua.Loaded
---@param piece gpulua.Piece
---@param poison integer a byte
---@param references table<gpulua.Piece, gpulua.Buffer>
---@param criteria gpulua.Criteria
---@return gpulua.ByteRange?
local function find_pure_output(loaded, piece, poison, references, criteria)
  local memory = loaded.memory
  local tried <close> = piece.live:slice(0, bytes_before_pointers(piece))
  tried:fill(poison)
  loaded.original:run()
  local count, first, last = native.difference(tried, poison)
  memory:restore()
  if not count then
    return nil
  end
  local written <close> = piece.live:slice(first, last - first)
  written:fill(poison)
  loaded.original:run()
  local reference = references[piece]
  references[piece] = reference or piece.start
  local is_pure = not comparison.of(memory, references, criteria)
  references[piece] = is_pure and references[piece] or reference
  memory:restore()
  return is_pure and { first, last - first } or nil
end

---Returns the pieces that are safe to poison, each with its byte. A NaN harms no float. Anything else might be an index
---or a lock, so it is only zeroed, and only if the check would otherwise compare nothing.
---@param variant gpulua.Replay
---@param has_outputs boolean
---@return table<gpulua.Piece, integer>
local function poison_for(variant, has_outputs)
  local poison = {}
  for piece, element in pairs(variant:declared_outputs()) do
    poison[piece] = element:find("f") and bytes_before_pointers(piece) > 0 and NAN_BYTE or nil
  end
  for _, piece in ipairs(not (has_outputs or next(poison)) and variant.loaded.memory.pieces or {}) do
    poison[piece] = piece.is_argument and 0 or nil
  end
  return poison
end

---Fails if a check could pass a variant that leaves an output unwritten.
---@param variant gpulua.Replay
---@param references table<gpulua.Piece, gpulua.Buffer>
---@param tried table<gpulua.Piece, integer> the pieces that have been poisoned, to find whether they are outputs
---@param criteria gpulua.Criteria
local function check_outputs_known(variant, references, tried, criteria)
  local loaded, has_output = variant.loaded, false
  for piece in pairs(references) do
    has_output = has_output or not criteria.only or criteria.only[piece]
  end
  if not has_output then
    local format = "%s changes %s, so a check of a variant would show nothing; record a launch that does"
    check.fail(format, name_of(loaded), criteria.only and "none of those buffers" or "no memory")
  end
  for piece in pairs(loaded.manifest.is_repeated and not criteria.only and criteria.declared or {}) do
    if not (references[piece] or tried[piece]) then
      check.fail("%s may be an output that an earlier launch had filled, and then a check would pass without it. "
        .. "Record the kernel's first launch, or give buffers = recording.outputs if it is an input", piece.name)
    end
  end
end

---@param variant gpulua.Replay
---@param criteria gpulua.Criteria
function verification.check_variant(variant, criteria)
  local loaded, name = variant.loaded, strings.printable((native.demangle(variant.kernel.name)))
  verification.begin(loaded)
  verification.refuse_if_wrong(loaded)
  if loaded.varies and not (criteria.rtol or criteria.atol or criteria.only) then
    local format = "the output of %s varies from run to run, so a variant's check needs rtol, atol or buffers"
    check.fail(format, name_of(loaded))
  end
  local held <close>, poisoned = copies.new(loaded.memory), {}
  criteria.declared = variant:declared_outputs()
  loaded.original:run()
  local references = held:take_outputs()
  local tried = poison_for(variant, next(references) ~= nil)
  for piece, poison in pairs(tried) do
    local extent = find_pure_output(loaded, piece, poison, references, criteria)
    if extent then
      poisoned[held:keep(piece.live:slice(table.unpack(extent)))] = poison
    end
  end
  check_outputs_known(variant, references, tried, criteria)
  for bytes, poison in pairs(poisoned) do
    bytes:fill(poison)
  end
  for _, bytes in ipairs(variant.other) do
    held:save(bytes)
  end
  variant:run()
  local problem = comparison.of(loaded.memory, references, criteria)
  if problem then
    check.fail("check of %s against the recording failed: %s", strings.shorten(name, 60), problem)
  end
end

return verification
