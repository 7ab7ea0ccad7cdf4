-- The counts of a merge whose keys may hold the same entries. Keys that do not overlap in score share nothing.
-- For any others only a walk can tell, and `MAXSCAN` bounds that.

local order = require("order")
local walk = require("walk")
local shared = {}

---@param sets Set[]
---@param range Span
---@return boolean
local function do_scores_overlap(sets, range)
  local extents = {}
  for _, set in ipairs(sets) do
    local lowest = walk.first({ set }, range, 1)
    extents[#extents + 1] = lowest and { lowest.score, walk.first({ set }, range, -1).score }
  end
  table.sort(extents, function(a, b)
    return a[1] < b[1]
  end)
  for index = 2, #extents do
    if extents[index - 1][2] >= extents[index][1] then
      return true
    end
  end
  return false
end

--- Corrects `summed`, the info from the keys' own counts, for a page of `len` entries from `window`.
---@param sets Set[]
---@param request Request
---@param range Span
---@param window Window
---@param len integer
---@param summed Info
---@return Info
function shared.count_once(sets, request, range, window, len, summed)
  if not do_scores_overlap(sets, range) then
    return summed
  elseif summed.total > request.max_scan then
    return { has_prev = summed.has_prev, has_next = summed.has_next }
  end
  local travel = window.travel
  local total = 0
  local behind = window.skip
  for entry in (walk.start(sets, { span = range, travel = travel }, summed.total)) do
    total = total + 1
    behind = behind + (order.compare(entry, window.span[travel]) * travel < 0 and 1 or 0)
  end
  return require("info").exact(request, total, behind, len)
end

return shared
