-- Finds where an absent member would be in a tie.

local host = require("host")
local order = require("order")
local search = {}

-- The last few candidates are listed at once: one call in place of several.
local LAST_CANDIDATES = 8

--- How many entries lie below `absent` at `score`.
---@param set Set
---@param score number
---@param absent string
---@return integer
function search.rank_of_absent(set, score, absent)
  local low = host.count_below(set, score, -1)
  local high = host.count_below(set, score, 1)
  if high - low == set.size then
    return host.call("ZPAGE", "ZLEXCOUNT", set.key, "-", "(" .. absent)
  end
  while high - low > LAST_CANDIDATES do
    local middle = math.floor((low + high) / 2)
    local index = ("%d"):format(middle)
    if order.compare_bytes(host.call("ZPAGE", "ZRANGE", set.key, index, index)[1], absent) < 0 then
      low = middle + 1
    else
      high = middle
    end
  end
  for _, member in ipairs(low < high and host.list(set, low, high - low, 1, false) or {}) do
    if order.compare_bytes(member, absent) > 0 then
      break
    end
    low = low + 1
  end
  return low
end

return search
