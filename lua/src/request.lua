-- Arguments to a request. All of them are checked here, before any key is looked at.

---@class Request
---@field given Options
---@field keys string[] Those that are paged, each once.
---@field is_merge boolean
---@field has_rows any Whether an item holds what `ZRANGE` cannot give.
---@field display Direction The order in which the page is shown.
---@field travel Direction The direction of the walk, which with `BEFORE` is the reverse of display order.
---@field from? Cursor|Entry|Point
---@field is_from_now? boolean
---@field stop? Cursor `UNTIL`.
---@field offset number
---@field count integer
---@field bounds Span `MIN` and `MAX`.
---@field due? Due
---@field glob? Glob
---@field max_scan integer `MAXSCAN`.

local cursor = require("cursor")
local limits = require("limits")
local number = require("number")
local options = require("options")
local request = {}

---@param keys string[]
---@param given Options
---@return string[], boolean
local function paged_keys(keys, given)
  local count = given.PAGED and number.positive("PAGED", given.PAGED) or #keys
  if #keys == 0 then
    error("ERR numkeys should be greater than 0", 0)
  elseif count > #keys then
    require("error").syntax("PAGED is more than numkeys")
  elseif count == 1 then
    return { keys[1] }, false
  end
  limits.check("numkeys", count, "max-keys", limits.MAX_KEYS)
  -- A merge has no ranks: entries that its keys share cannot be counted without reading them.
  if given.AROUND or given.WITHRANKS then
    require("error").syntax((given.AROUND and "AROUND" or "WITHRANKS") .. " cannot be used with ZMPAGE")
  end
  local distinct = {}
  local is_seen = {}
  for index = 1, count do
    distinct[#distinct + 1] = not is_seen[keys[index]] and keys[index] or nil
    is_seen[keys[index]] = true
  end
  return distinct, true
end

---@param keys string[]
---@param args string[]
---@return Request
function request.parse(keys, args)
  local given = options.read(args)
  local paged, is_merge = paged_keys(keys, given)
  local display = given.REV and -1 or 1
  local from = given.BEFORE or given.CURSOR
  local is_from_now = given.FOLLOW and from and cursor.trim(from) == "$"
  local result = {
    given = given,
    keys = paged,
    is_merge = is_merge,
    has_rows = given.WITHRANKS or given.WITHCURSORS or given.WITHKEYS or given.patterns,
    display = display,
    travel = given.BEFORE and -display or display,
    is_from_now = is_from_now,
    from = not is_from_now and cursor.decode(from, display) or nil,
    stop = cursor.decode(given.UNTIL, display),
    offset = given.OFFSET and number.integer("OFFSET", given.OFFSET) or 0,
    count = given.COUNT and limits.check("COUNT", number.positive("COUNT", given.COUNT), "max-count", limits.MAX_COUNT)
      or 20,
    bounds = require("order").ALL,
    max_scan = 10000,
  }
  if result.from and result.from.is_snapshot and not (given.FOLLOW or given.SNAPSHOT) then
    require("error").raise("ERR invalid cursor, got %s: it belongs to a snapshot: add SNAPSHOT", from)
  end
  if given.MIN then
    result.bounds = number.bound(result.bounds, "MIN", given.MIN, 1)
  end
  if given.MAX then
    result.bounds = number.bound(result.bounds, "MAX", given.MAX, -1)
  end
  if given.DUE or given.LAG then
    result.due = require("due").parse(given)
  end
  if given.PREFIX then
    limits.check("PREFIX", #given.PREFIX, "max-cursor-bytes", limits.MAX_CURSOR_BYTES)
    require("repeated").count_filter(given)
  end
  if given.MATCH then
    result.glob = require("glob").parse(given.MATCH)
    require("repeated").count_filter(given)
  end
  if given.DISTINCT then
    require("repeated").count_filter(given)
  end
  if given.MAXSCAN then
    result.max_scan = limits.check("MAXSCAN", number.positive("MAXSCAN", given.MAXSCAN), "max-scan", limits.MAX_SCAN)
  end
  if given.ASOF and not given.SNAPSHOT then
    require("error").syntax("ASOF needs SNAPSHOT")
  end
  if given.SNAPSHOT then
    error("ERR SNAPSHOT needs the module, as a script cannot see writes", 0)
  end
  return result
end

return request
