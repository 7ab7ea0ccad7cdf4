-- The numbers in a call.

local order = require("order")
local number = {}

--- As strict as the server: 64 bits, no `+`, no leading zero.
---@param option string
---@param text string
---@param may_be_negative? boolean
---@return number
function number.integer(option, text, may_be_negative)
  local digits = text == "0" and text or text:match(may_be_negative and "^%-?([1-9]%d*)$" or "^[1-9]%d*$")
  local limit = digits == text and "9223372036854775808" or "9223372036854775809"
  if not digits or #digits > 19 or #digits == 19 and (digits == limit or order.compare_bytes(digits, limit) > 0) then
    require("error").raise("ERR value is not an integer or out of range, got %s for " .. option, text)
  end
  -- As a float, so that no sum with it wraps round in Lua 5.4.
  return text * 1.0
end

---@param option string
---@param text string
---@return number
function number.positive(option, text)
  local value = number.integer(option, text, true)
  if value < 1 then
    error("ERR " .. option:lower() .. " should be greater than 0", 0)
  end
  return value
end

--- What is left of `span` within a bound, from which `inward` leads to the scores that it admits.
---@param span Span
---@param option string
---@param text string
---@param inward Direction
---@return Span
function number.bound(span, option, text, inward)
  local is_exclusive = text:sub(1, 1) == "("
  local score = order.parse_score(is_exclusive and text:sub(2) or text)
    or require("error").raise("ERR min or max is not a float, got %s for " .. option, text)
  return order.past(span, { score = score, side = is_exclusive and inward or -inward }, inward)
end

return number
