-- A search's random numbers. They follow from its seed alone, whatever the script does with math.random.
local random = {}

---Scrambles the bits of a number, as SplitMix64 does.
---@param x integer
---@return integer mixed at least 0
function random.mix(x)
  x = (x ~ x >> 30) * 0xBF58476D1CE4E5B9
  x = (x ~ x >> 27) * 0x94D049BB133111EB
  return (x ~ x >> 31) >> 1
end

---Gives a whole number from 0 to just below its argument.
---@alias gpulua.Draw fun(limit: integer): integer

---@param seed integer
---@param stream integer picks one of the seed's sequences
---@return gpulua.Draw
function random.new(seed, stream)
  local mix = random.mix
  local state = mix(mix(seed) + stream)
  return function(limit)
    state = state + 0x9E3779B97F4A7C15
    return mix(state) % limit
  end
end

---Returns an iterator over the numbers from 0 to count - 1, each once, in a random order that takes no memory.
---It counts through a power of two, and scrambles each number by steps that can all be undone.
---@param count integer up to 2^62
---@param draw gpulua.Draw
---@return fun(): integer?
function random.permutation(count, draw)
  local bits, step = 1, -1
  while 1 << bits < count do
    bits = bits + 1
  end
  local mask, half = (1 << bits) - 1, (bits + 1) // 2
  local first, second = draw(mask + 1), draw(mask + 1)
  local odd, other = draw(math.maxinteger) | 1, draw(math.maxinteger) | 1
  return function()
    while step < mask do
      step = step + 1
      local x = (step + first) * odd & mask
      x = ((x ~ x >> half) + second) * other & mask
      x = x ~ x >> half
      if x < count then
        return x
      end
    end
  end
end

return random
