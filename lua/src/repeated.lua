-- The words that a call may repeat, and the count of its filters.

---@class Membership
---@field key? string The key of `IN` or `NOTIN`.
---@field list? string[] The distinct items of `AMONG` or `EXCEPT`.
---@field is_listed? table<string, boolean>
---@field is_in boolean

--- One `WHERE`.
---@class Condition
---@field pattern Pattern
---@field holds? fun(value: string|false): boolean
---@field membership? Membership In place of `holds`, for a test of membership.

local limits = require("limits")
local order = require("order")
local repeated = {}

local listed_items = 0
local listed_bytes = 0

--- Also returns how many items its list has. It checks their number before it copies any.
---@param name string
---@param args string[]
---@param at integer Where the key or the number is.
---@return Membership, integer
local function membership(name, args, at)
  local is_in = name == "IN" or name == "AMONG"
  if name == "IN" or name == "NOTIN" then
    return { key = args[at], is_in = is_in }, 0
  end
  local len = require("number").integer(name, args[at])
  if len > #args - at then
    require("error").syntax("the number after " .. name .. " is more than the arguments that follow it")
  end
  len = math.floor(len)
  listed_items = limits.check("the length of the lists", listed_items + len, "max-scan", limits.MAX_SCAN)
  local list = {}
  local is_listed = {}
  for index = at + 1, at + len do
    local item = args[index]
    listed_bytes = listed_bytes + #item
    if not is_listed[item] then
      list[#list + 1] = item
      is_listed[item] = true
    end
  end
  limits.check("the memory for the lists", listed_bytes, "max-page-bytes", limits.MAX_PAGE_BYTES)
  return { list = list, is_listed = is_listed, is_in = is_in }, len
end

--- Also returns how many items its list has.
---@param args string[]
---@param at integer Where its pattern is.
---@return Condition, integer
local function condition(args, at)
  local result = { pattern = require("pattern").parse("WHERE", args[at]) }
  local items = 0
  local test = args[at + 1]:upper()
  local operand = args[at + 2]
  if test == "EQ" or test == "NE" then
    result.holds = function(value)
      return (value == operand) == (test == "EQ")
    end
  elseif test == "MIN" or test == "MAX" then
    local span = require("number").bound(order.ALL, "WHERE " .. test, operand, test == "MIN" and 1 or -1)
    result.holds = function(value)
      local score = value and order.parse_score(value)
      return score and order.contains(span, { score = score }) or false
    end
  elseif test == "MATCH" then
    local glob = require("glob").parse(operand)
    result.holds = function(value)
      return value and glob.matches(value)
    end
  elseif test == "IN" or test == "NOTIN" or test == "AMONG" or test == "EXCEPT" then
    result.membership, items = membership(test, args, at + 2)
  else
    local tests = "EQ, NE, MIN, MAX, MATCH, IN, NOTIN, AMONG or EXCEPT"
    require("error").syntax("WHERE takes " .. tests .. " after its pattern, got %s", args[at + 1])
  end
  return result, items
end

--- Returns how many items of a list it has read beyond the word's fixed operands.
---@param given Options
---@param word string
---@param args string[]
---@param at integer Where its first operand is.
---@return integer
function repeated.add(given, word, args, at)
  local list = "patterns"
  local items = 0
  local item
  if word == "GET" then
    if given.patterns and #given.patterns == limits.MAX_PATTERNS then
      require("error").syntax(("GET can be given at most %d times"):format(limits.MAX_PATTERNS))
    end
    item = require("pattern").parse(word, args[at])
  else
    repeated.count_filter(given)
    if word == "WHERE" then
      list, item, items = "conditions", condition(args, at)
    else
      list, item, items = "memberships", membership(word, args, at)
    end
  end
  given[list] = given[list] or {}
  table.insert(given[list], item)
  return items
end

---@param given Options
function repeated.count_filter(given)
  local most = limits.MAX_FILTERS
  given.filters = given.filters + 1
  if given.filters > most then
    require("error").syntax(("a call can have at most %d filters"):format(most))
  end
end

return repeated
