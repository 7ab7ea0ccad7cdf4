-- The entries that a walk may return, wherever it stands.

---@class Range
---@field span Span
---@field pin? number
---@field is_within_prefix? boolean Whether `PREFIX` has narrowed the span, and has nothing left to filter.

local order = require("order")
local range = {}

--- The entries of `bounds` that have the prefix, if they lie together since all have one score.
---@param sets Set[]
---@param bounds Span
---@param prefix string
---@return Span?
local function narrow(sets, bounds, prefix)
  local lowest = require("walk").first(sets, bounds, 1)
  local highest = require("walk").first(sets, bounds, -1)
  if not (lowest and highest) or lowest.score ~= highest.score then
    return nil
  end
  local stem = prefix:match("^.*[^\255]")
  local above = stem and stem:sub(1, -2) .. string.char(stem:byte(-1) + 1)
  return {
    [1] = { score = lowest.score, member = prefix, side = -1 },
    [-1] = { score = lowest.score, member = above, side = above and -1 or 1 },
  }
end

---@param sets Set[]
---@param request Request
---@return Range
function range.new(sets, request)
  local given = request.given
  local bounds = request.bounds
  if request.due then
    bounds = order.past(bounds, { score = require("due").latest(request.due), side = 1 }, -1)
  end
  local pin = not given.FOLLOW and request.from and request.from.pin or nil
  if pin then
    bounds = order.past(bounds, { score = pin, side = 1 }, -1)
  elseif given.PIN then
    -- A new pin is at the top of the range, so it takes nothing away yet.
    local highest = require("walk").first(sets, bounds, -1)
    pin = highest and highest.score
  end
  local narrowed = given.PREFIX and narrow(sets, bounds, given.PREFIX)
  return { span = narrowed or bounds, pin = pin, is_within_prefix = narrowed ~= nil }
end

return range
