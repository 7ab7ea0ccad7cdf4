-- The server's commands, and a sorted set on them.

---@class Set
---@field key string
---@field size integer At least 1.
---@field index? integer Its place among the paged keys, if the call wants to know which hold an entry.
---@field counted table<Point, integer> The cuts that were counted already, and the entries below each.

local order = require("order")
local host = {}

--- Runs a command that `option` needs, and raises the module's error if the server refuses it.
---@param option string
---@param command string
---@param ... string
---@return any
local function call(option, command, ...)
  local reply = redis.pcall(command, ...)
  if type(reply) == "table" and reply.err then
    require("error").refused(option, command, reply.err)
  end
  return reply
end
host.call = call

--- Runs a command on a key and a list of arguments.
---@param option string
---@param command string
---@param key string
---@param args string[] A few hundred at most.
---@return any
function host.call_with(option, command, key, args)
  return call(option, command, key, (table.unpack or unpack)(args))
end

--- Returns the keys that exist.
---@param keys string[]
---@param with_indexes any
---@return Set[]
function host.open(keys, with_indexes)
  local sets = {}
  for index, key in ipairs(keys) do
    local size = call("ZPAGE", "ZCARD", key)
    sets[#sets + 1] = size > 0 and { key = key, size = size, counted = {}, index = with_indexes and index } or nil
  end
  return sets
end

--- The member's score, if it is in the set.
---@param set Set
---@param member string
---@return number?
function host.score(set, member)
  local score = call("ZPAGE", "ZSCORE", set.key, member)
  return score and order.stored_score(score) or nil
end

--- How many entries lie below one side of the tie at `score`.
---@param set Set
---@param score number
---@param side integer
---@return integer
function host.count_below(set, score, side)
  -- Kvrocks and miniredis misread some infinite bounds, so the nearest finite score stands in.
  if score == -1 / 0 then
    return side < 0 and 0 or call("ZPAGE", "ZCOUNT", set.key, "-inf", "(-1.7976931348623157e308")
  elseif score == 1 / 0 and side < 0 then
    return call("ZPAGE", "ZCOUNT", set.key, "-inf", "1.7976931348623157e308")
  end
  return call("ZPAGE", "ZCOUNT", set.key, "-inf", (side < 0 and "(%.17g" or "%.17g"):format(score))
end

--- The `len` entries from index `from`, which counts in `direction`, as `ZRANGE` gives them in RESP2.
---@param set { key: string }
---@param from integer
---@param len integer
---@param direction Direction
---@param with_scores any
---@return string[]
function host.list(set, from, len, direction, with_scores)
  -- Some servers would write a round number with an exponent.
  local command = direction > 0 and "ZRANGE" or "ZREVRANGE"
  local first = ("%d"):format(from)
  local last = ("%d"):format(from + len - 1)
  if not with_scores then
    return call("ZPAGE", command, set.key, first, last)
  end
  local listing = call("ZPAGE", command, set.key, first, last, "WITHSCORES")
  for at = 2, type(listing[2]) == "number" and #listing or 0, 2 do
    listing[at] = require("score").text(listing[at])
  end
  return listing
end

return host
