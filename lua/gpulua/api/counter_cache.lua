-- The counter session that measurements borrow. Giving a GPU's counters to a new session takes over ten times as long
-- as a count, so the points of a sweep share one.
local results = require "gpulua.api.run_session"

local counter_cache = {}

---@type { context: gpulua.Context, events: string, session: gpulua.Session }?
local kept

function counter_cache.let_go()
  local session = kept and kept.session
  kept = nil
  if session then
    session:close()
  end
end

---To be closed when a measurement ends. A sweep lets go at its own end.
counter_cache.LOAN = setmetatable({}, {
  __close = function()
    if not results.in_sweep then
      counter_cache.let_go()
    end
  end,
})

---What was missing is asked for again, since another process may have had the counters.
---@param context gpulua.Context
---@param events string[]
---@return gpulua.Session
function counter_cache.borrow(context, events)
  local key = table.concat(events, "\0")
  if not (kept and kept.context == context and kept.events == key and not next(kept.session.missing)) then
    counter_cache.let_go()
    kept = { context = context, events = key, session = context:counters(events, { optional = true }) }
  end
  return kept.session
end

return counter_cache
