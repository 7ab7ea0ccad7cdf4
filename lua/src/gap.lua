-- Positions that name no entry.
--
-- The empty member is the lowest of a tie, so a cursor that holds it stands between two scores. Inside a tie
-- there is only a prefix of a member to stand on.

local order = require("order")
local gap = {}

--- The lowest score above `score`. There is none above infinity.
---@param score number
---@return number?
local function next_up(score)
  if score - score ~= 0 then
    return score < 0 and -1.7976931348623157e308 or nil
  end
  -- This step is more than half the way to the next number, or exactly half, which may round back.
  local step = math.max(math.abs(score) * 2 ^ -53, 5e-324)
  return score + step > score and score + step or score + 2 * step
end

--- Where a walk stands before it meets the tie at `score`. Going up, that is past the tie's empty member.
---@param score number
---@param travel Direction
---@return Point?
function gap.before_tie(score, travel)
  local at = travel > 0 and score or next_up(score)
  return at and { score = at, member = "" }
end

--- Where a walk stands when it has passed the tie at `score`, and has yet to meet `following`.
---@param score number
---@param following Point
---@param travel Direction
---@return Point?
function gap.after_tie(score, following, travel)
  local position = gap.before_tie(score, -travel)
  return position and order.compare(position, following) * travel < 0 and position or nil
end

--- The shortest prefix that lies between two entries of one tie.
---@param a Entry
---@param b Entry
---@return Point
function gap.within_tie(a, b)
  local high = order.compare(a, b) > 0 and a or b
  local len = 1
  while len < #high.member and a.member:byte(len) == b.member:byte(len) do
    len = len + 1
  end
  return { score = high.score, member = high.member:sub(1, len) }
end

return gap
