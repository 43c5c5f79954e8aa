-- A recording as a body: a bound launch, with a reset that puts back what the launch changes.
local check = require "gpulua.util.check"
local copies = require "gpulua.api.recording.copies"
local native = require "gpulua.native"
local persisting_l2 = require "gpulua.api.recording.persisting_l2"
local recording = require "gpulua.api.recording.recording"
local verification = require "gpulua.api.recording.verification"

local bodies = {}

---The recordings of one measurement. Closing it puts their memory back to its start, and L2's limit too.
---@class gpulua.MeasuredRecordings
---@field package held table<gpulua.RecordedMemory, gpulua.Copies>
---@field package extents table<gpulua.Piece, integer[]> the first byte that any writes, and the one after the last
---@field package undo [gpulua.Buffer, gpulua.Buffer][] pairs of bytes that they write, and what those start as
---@field package set_aside table? the guard of L2's limit. A timer switches that limit from one body to the next
local Measured = {}
Measured.__index = Measured

---@param held table<any, gpulua.Copies>
---@param key any
local function close_from(held, key)
  local next_key, each = next(held, key)
  local _ <close> = each
  if each then
    close_from(held, next_key)
  end
end

function Measured:__close()
  local _ <close> = self.set_aside
  close_from(self.held)
end

---@param piece gpulua.Piece
---@param first integer?
---@param last integer?
function Measured:widen(piece, first, last)
  if first and last then
    local extent = self.extents[piece] or { first, last }
    self.extents[piece] = { math.min(extent[1], first), math.max(extent[2], last) }
  end
end

---Runs a replay once, to find what it writes.
---@param replay gpulua.Replay
function Measured:add(replay)
  local memory = replay.loaded.memory
  verification.begin(replay.loaded)
  verification.refuse_if_wrong(replay.loaded)
  self.held[memory] = self.held[memory] or copies.new(memory)
  replay:copy_variables_in()
  for _, bytes in ipairs(replay.other) do
    self.held[memory]:save(bytes)
  end
  replay:run()
  for _, piece in ipairs(memory.pieces) do
    self:widen(piece, select(2, native.difference(piece.live, piece.start)))
    if replay.loaded.varies and self.extents[piece] then -- another call may write elsewhere
      self:widen(piece, 0, #piece.live)
    end
  end
  memory:restore()
  for _, bytes in ipairs(replay.other) do
    local start = self.held[memory]:save(bytes)
    self.undo[#self.undo + 1] = native.difference(bytes, start) and { bytes, start } or nil
    bytes:copy_from(start)
  end
end

---@param is_mixed boolean whether other kinds of bodies run too, which may write any of the recorded memory
---@return fun(stream: gpulua.Stream)
function Measured:make_reset(is_mixed)
  for memory, held in pairs(self.held) do
    for _, piece in ipairs(memory.pieces) do
      local first, last = table.unpack(is_mixed and { 0, #piece.live } or self.extents[piece] or {})
      if first then
        local live, start = piece.live:slice(first, last - first), piece.start:slice(first, last - first)
        table.insert(self.undo, { held:keep(live), held:keep(start) })
      end
    end
  end
  return function(stream)
    for _, pair in ipairs(self.undo) do
      pair[1]:copy_from(pair[2], { stream = stream })
    end
  end
end

---Replaces each recording among the bodies with its launch, and gives it a reset. A script's own reset follows that
---one, and `false` still asks for the steady state.
---@param list gpulua.Body[]
---@param resets table<integer, gpulua.Body|false>
---@param recorded table<integer, boolean> which of them are recordings
---@param is_back_to_back boolean? whether the calls are to run in a batch or a graph
---@return gpulua.MeasuredRecordings
function bodies.substitute(list, resets, recorded, is_back_to_back)
  local self, replays, is_mixed = setmetatable({ held = {}, extents = {}, undo = {} }, Measured), {}, false
  local _ <close> = setmetatable({}, { __close = function(_, problem) return problem and self:__close() end })
  for i, body in ipairs(list) do
    replays[i] = recorded[i] and recording.replay_of(body) or nil
    is_mixed = is_mixed or not replays[i] or resets[i] and true or false
    if replays[i] and is_back_to_back and resets[i] ~= false then
      check.fail('a recording is restored before each call, so its calls cannot run back to back; use replay = '
        .. '"single" and no energy, or reset = false to time it on its own output')
    elseif replays[i] then
      self:add(replays[i])
    end
  end
  local restore = self:make_reset(is_mixed)
  for i, replay in pairs(replays) do
    local own = resets[i]
    list[i], resets[i] = replay.bound, own ~= false and function(stream)
      restore(stream)
      if own then
        own(stream)
        replay:copy_variables_in()
      end
    end
    self.set_aside = self.set_aside or persisting_l2.set_aside(replay)
  end
  return self
end

---session:count for a recording.
---@param session gpulua.Session
---@param body gpulua.Recording
---@param options { reset: gpulua.Body|false|nil, shared: boolean? }?
---@return table<string, number>
function bodies.count(session, body, options)
  native.check_keys(options, { "reset", "shared" })
  local list, resets = { body }, { (options or {}).reset }
  if resets[1] then
    native.check_body(resets[1], "reset")
  end
  local _ <close> = bodies.substitute(list, resets, { true })
  return session:count(list[1], { reset = resets[1], shared = (options or {}).shared })
end

return bodies
