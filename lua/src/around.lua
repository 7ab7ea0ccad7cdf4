-- The entries around a member that pass the filters. Each side is searched only as far as the page needs, so
-- the budget may be far smaller than the range.

local filter = require("filter")
local order = require("order")
local around = {}

--- Searches `span` on from the last of `entries`, until they are `wanted`, and says why it stopped.
---@param finder Finder
---@param span Span
---@param back Direction
---@param entries Entry[]
---@param wanted integer
---@return string
local function go_back(finder, span, back, entries, wanted)
  if #entries >= wanted then
    return "full"
  end
  local more = filter.find(finder, order.after(span, entries[#entries], back), back, wanted - #entries)
  for _, entry in ipairs(more) do
    entries[#entries + 1] = entry
  end
  return more.stop
end

--- The page, and the entry after it if the budget reaches that.
---@param finder Finder
---@param window Window
---@param member string
---@param count integer
---@return Matches
function around.gather(finder, window, member, count)
  local span = window.span
  local travel = window.travel
  local centre = { score = finder.sets[1] and require("host").score(finder.sets[1], member), member = member }
  if not centre.score then
    return { stop = "end", examined = 0 }
  end
  local only = order.past(span, { score = centre.score, member = member, side = travel }, -travel)
  only = order.past(only, { score = centre.score, member = member, side = -travel }, travel)
  -- These go from the member backwards.
  local before = filter.find(finder, only, travel, 1)
  if not before[1] then
    return before
  end
  local back_stop = go_back(finder, span, -travel, before, 1 + math.floor((count - 1) / 2))
  if back_stop == "budget" then
    return { stop = back_stop, examined = 0 }
  end
  local after = filter.find(finder, order.after(span, centre, travel), travel, count + 1 - #before)
  if after.stop == "end" and back_stop == "full" then
    back_stop = go_back(finder, span, -travel, before, count - #after)
  end
  local found = { stop = back_stop == "budget" and back_stop or after.stop, examined = 0 }
  for index = 1, #before + #after do
    found[index] = before[#before + 1 - index] or after[index - #before]
  end
  return found
end

return around
