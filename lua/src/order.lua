-- The one definition of the order: by score, then by the member's bytes.
--
-- Bounds and cursors both become a cut, a gap between entries. A cut never equals an entry, so nothing
-- past this part asks whether an end is inclusive.

---@alias Direction integer 1 is ascending, and -1 descending.

--- An entry, or with `side` a cut: just below (-1) or above (1) a member, or without one a whole tie.
---@class Point
---@field score number
---@field member? string
---@field side? integer

---@class Entry: Point
---@field member string
---@field text string The score as the server wrote it.
---@field copies integer How many of the paged keys hold it.
---@field holder? integer For `WITHKEYS`, the index of a key that holds it.
---@field holders? integer[] The indexes of all, if there may be more.

--- The entries between two cuts, by the direction of a walk that starts at each.
---@alias Span table<Direction, Point>

-- In miniredis `math.huge` is finite.
local byte = string.byte
local sub = string.sub
local huge = 1 / 0
local order = {}

---@type Span
order.ALL = { [1] = { score = -huge, side = -1 }, [-1] = { score = huge, side = 1 } }

--- Reads decimal text or an infinity. `tonumber` alone would also take hex, spaces and NaN.
---@param text string
---@return number?
function order.parse_score(text)
  local whole, fraction, exponent = text:match("^([+-]?%d*)%.?(%d*)([%deE+-]*)$")
  if whole then
    -- With a point, every Lua reads it as a float, which is rounded as the server rounds it.
    return tonumber(whole .. "." .. fraction .. exponent)
  end
  local sign, word = sub(text, 1, 10):lower():match("^([+-]?)(.*)")
  return #text < 10 and (word == "inf" or word == "infinity") and (sign == "-" and -huge or huge) or nil
end

--- Reads a score that the server gave, as text or as a number. Lua 5.4 cannot read an infinity.
---@param value string|number
---@return number
function order.stored_score(value)
  return value == "inf" and huge or value == "-inf" and -huge or value * 1.0
end

--- Below 0 if `a` sorts first. `<` on strings would follow the server's locale.
---@param a string
---@param b string Not equal to `a`.
---@return integer
local function compare_bytes(a, b)
  local at = 1
  while at + 64 < #a and sub(a, at, at + 63) == sub(b, at, at + 63) do
    at = at + 64
  end
  while true do
    local a1, a2, a3, a4 = byte(a, at, at + 3)
    local b1, b2, b3, b4 = byte(b, at, at + 3)
    if a1 ~= b1 then
      return (a1 or -1) - (b1 or -1)
    elseif a2 ~= b2 then
      return (a2 or -1) - (b2 or -1)
    elseif a3 ~= b3 then
      return (a3 or -1) - (b3 or -1)
    elseif a4 ~= b4 then
      return (a4 or -1) - (b4 or -1)
    end
    at = at + 4
  end
end
order.compare_bytes = compare_bytes

--- Below 0 if `a` is the lower.
---@param a Point
---@param b Point
---@return integer
local function compare(a, b)
  if a.score ~= b.score then
    return a.score < b.score and -1 or 1
  elseif a.member == b.member then
    return (a.side or 0) - (b.side or 0)
  elseif a.member and b.member then
    return compare_bytes(a.member, b.member)
  end
  return a.member and -b.side or a.side or 0
end
order.compare = compare

--- What is left of the span past `cut`. This can only narrow it.
---@param span Span
---@param cut Point
---@param direction Direction
---@return Span
function order.past(span, cut, direction)
  if compare(cut, span[direction]) * direction <= 0 then
    return span
  end
  return { [direction] = cut, [-direction] = span[-direction] }
end

--- What is left of the span for a walk that stands at `position`, if it stands anywhere.
---@param span Span
---@param position? Point
---@param direction Direction
---@return Span
function order.after(span, position, direction)
  return position
      and order.past(span, { score = position.score, member = position.member, side = direction }, direction)
    or span
end

---@param span Span
---@param entry Point
---@return boolean
function order.contains(span, entry)
  return compare(span[1], entry) < 0 and compare(entry, span[-1]) < 0
end

return order
