-- Where a page or an entry stands among the rest.

--- A page's place in its range.
---@class Info
---@field total? number Unknown, as is `offset`, if the filters could not examine the whole range.
---@field offset? number
---@field has_prev boolean
---@field has_next boolean

local host = require("host")
local order = require("order")
local seek = require("seek")
local info = {}

--- For a page that has `covered` of `total` entries, and came after `behind` in the order of travel.
---@param request Request
---@param total number
---@param behind number
---@param covered number
---@return Info
function info.exact(request, total, behind, covered)
  behind = math.min(behind, total)
  -- Lua 5.4 would reply with a float unless it is made an integer.
  local offset = math.floor(request.given.BEFORE and total - behind - covered or behind)
  return { total = total, offset = offset, has_prev = offset > 0, has_next = offset + covered < total }
end

--- The entries from `from` to `to`, each counted once for every key that holds it.
---@param entries Entry[]
---@param from integer
---@param to integer
---@return integer
function info.copies(entries, from, to)
  local copies = 0
  for index = from, to do
    copies = copies + entries[index].copies
  end
  return copies
end

--- What a full page of `count` must skip of `total` entries, to have the one at `index` in its middle or
--- as near it as can be.
---@param index integer
---@param count integer
---@param total integer
---@return integer
function info.skip_to_centre(index, count, total)
  return math.max(math.min(index - math.floor((count - 1) / 2), total - count), 0)
end

--- Puts `member` in the middle of the page, or empties the window if it is not there.
---@param sets Set[]
---@param window Window
---@param member string
---@param count integer
function info.centre(sets, window, member, count)
  local span = window.span
  local travel = window.travel
  local entry = { score = sets[1] and host.score(sets[1], member), member = member }
  if entry.score and order.contains(span, entry) then
    local index = seek.count(sets, order.after(span, entry, -travel))
    window.skip = info.skip_to_centre(index, count, seek.count(sets, span))
  else
    window.span = { span[travel], [-1] = span[travel] }
  end
end

--- For each of `entries`, how many entries of the whole set have an earlier score.
---@param set Set
---@param entries Entry[]
---@param display Direction
---@param has_gaps boolean
---@return integer[]
function info.ranks(set, entries, display, has_gaps)
  local ranks = {}
  local ties = 0
  local rank = 0
  local tie_start = 0
  for index, entry in ipairs(entries) do
    if index == 1 or entry.score ~= entries[index - 1].score then
      -- The page may start inside its first tie. From the second on, ties follow each other whole.
      ties = ties + 1
      rank = (has_gaps or ties <= 2) and seek.index(set, { score = entry.score, side = -display }, display)
        or rank + index - tie_start
      tie_start = index
    end
    ranks[index] = rank
  end
  return ranks
end

return info
