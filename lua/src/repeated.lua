-- The words that a call may repeat, and the count of its filters.

---@class Membership
---@field key string
---@field is_in boolean

--- One `WHERE`.
---@class Condition
---@field pattern Pattern
---@field holds? fun(value: string|false): boolean
---@field membership? Membership In place of `holds`, for a test that names a key.

local limits, order = require("limits"), require("order")
local repeated = {}

---@param pattern Pattern
---@param name string
---@param operand string
---@return Condition
local function condition(pattern, name, operand)
  local test, result = name:upper(), { pattern = pattern }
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
  elseif test == "IN" or test == "NOTIN" then
    result.membership = { key = operand, is_in = test == "IN" }
  else
    require("error").syntax("WHERE takes EQ, NE, MIN, MAX, MATCH, IN or NOTIN after its pattern, got %s", name)
  end
  return result
end

---@param given Options
---@param word string
---@param args string[]
---@param at integer Where its first operand is.
function repeated.add(given, word, args, at)
  local list = "patterns"
  local item
  if word == "GET" then
    if given.patterns and #given.patterns == limits.MAX_PATTERNS then
      require("error").syntax(("GET can be given at most %d times"):format(limits.MAX_PATTERNS))
    end
    item = require("pattern").parse(word, args[at])
  else
    repeated.count_filter(given)
    if word == "WHERE" then
      list, item = "conditions", condition(require("pattern").parse(word, args[at]), args[at + 1], args[at + 2])
    else
      list, item = "memberships", { key = args[at], is_in = word == "IN" }
    end
  end
  given[list] = given[list] or {}
  table.insert(given[list], item)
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
