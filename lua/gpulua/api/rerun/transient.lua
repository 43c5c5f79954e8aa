-- Tells a failure of the machine, which may pass, from one of the point. Such a failure reaches a sweep as text: from
-- gpulua, from a compiler, or from the script's own use of `io`.
local transient = {}

-- Those with a capital are the C library's, and count only where no more words follow.
local SIGNS = {
  "No space left on device",
  "Disk quota exceeded",
  "File too large",
  "Input/output error",
  "Stale file handle",
  "Too many open files",
  "Resource temporarily unavailable",
  "; set TMPDIR",
  "; TMPDIR must allow programs to run",
  "another process, or another context, is using the GPU",
  "the GPU's counters are busy",
}

---@param reason string why a point failed
---@return boolean
function transient.matches(reason)
  for _, sign in ipairs(SIGNS) do
    if reason:find(sign, 1, true) and not (sign:find("^%u") and reason:find(sign .. " %a")) then
      return true
    end
  end
  return false
end

return transient
