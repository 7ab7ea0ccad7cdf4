-- Finds a cut in one sorted set, in O(log N) whatever the size of its tie. A script has no iterator, so
-- every cut becomes a rank:
--
-- 1. Rank: if the member still has the cut's score, ask for its rank.
-- 2. Lex: if the whole set is one tie, count by member. With mixed scores that is undefined.
-- 3. Search: bisect the tie by rank.

local host = require("host")
local order = require("order")
local seek = {}

--- How many entries a walk in `direction` passes before it reaches `cut`.
---@param set Set
---@param cut Point
---@param direction Direction
---@return integer
function seek.index(set, cut, direction)
  local below = cut == order.ALL[1] and 0 or cut == order.ALL[-1] and set.size or set.counted[cut]
  if not below then
    if not cut.member then
      below = host.count_below(set, cut.score, cut.side)
    elseif host.score(set, cut.member) == cut.score then
      below = host.call("ZPAGE", "ZRANK", set.key, cut.member) + (cut.side > 0 and 1 or 0)
    else
      below = require("search").rank_of_absent(set, cut.score, cut.member)
    end
    set.counted[cut] = below
  end
  return direction > 0 and below or set.size - below
end

--- Where the entries of `span` start and end, by index in `direction`.
---@param set Set
---@param span Span
---@param direction Direction
---@return integer, integer
function seek.indexes(set, span, direction)
  return seek.index(set, span[direction], direction), seek.index(set, span[-direction], direction)
end

--- The entries of a span, each counted once for every set that holds it.
---@param sets Set[]
---@param span Span
---@return integer
function seek.count(sets, span)
  local count = 0
  for _, set in ipairs(sets) do
    local from, to = seek.indexes(set, span, 1)
    count = count + math.max(to - from, 0)
  end
  return count
end

return seek
