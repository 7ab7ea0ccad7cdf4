-- The one walk through the order: over one set or many, forward or back. It is a function that gives
-- the next entry each time that it is called.

---@alias Walk fun(): Entry?

--- The entries of `span` as a walk in the direction of `travel` meets them, less the first `skip`.
---@class Window
---@field span Span
---@field travel Direction
---@field skip? number

local host = require("host")
local order = require("order")
local seek = require("seek")
local check_time = require("stopwatch").check
local stored_score = order.stored_score
local walk = {}

-- A listing's size is known only once it is held. So it is short until members have been seen, and then
-- takes about its share of `LISTED_BYTES` if the next are no longer.
local FIRST_LISTING = 32
local LONGEST_LISTING = 1024
local LISTED_BYTES = 4194304
local LISTED_OVERHEAD = 64

--- One set's entries, in listings that start at `len` and double.
---@param set Set
---@param window Window
---@param len number
---@param bytes number
---@return Walk
local function stream(set, window, len, bytes)
  local from, to = seek.indexes(set, window.span, window.travel)
  local listing = {}
  local at = 1
  local longest = 0
  from = from + (window.skip or 0)
  len = math.min(len, FIRST_LISTING)
  return function()
    if at > #listing then
      if from >= to then
        return nil
      end
      len = math.min(len, to - from, LONGEST_LISTING, math.ceil(bytes / (longest + LISTED_OVERHEAD)))
      check_time(len + 8, len * longest)
      listing = host.list(set, from, len, window.travel, true)
      at = 1
      from = from + len
      len = len * 2
    end
    local member = listing[at]
    local text = listing[at + 1]
    at = at + 2
    longest = #member > longest and #member or longest
    return { score = stored_score(text), member = member, text = text, copies = 1, holder = set.index }
  end
end

--- Also returns the entries that were skipped, each counted once for every set that holds it. One set
--- skips in O(log N), and several entry by entry. `expected` is about how many will be read.
---@param sets Set[]
---@param window Window
---@param expected number
---@return Walk, number
function walk.start(sets, window, expected)
  local skip = window.skip or 0
  local travel = window.travel
  if #sets == 1 then
    return stream(sets[1], window, expected, LISTED_BYTES), skip
  end
  -- What is skipped counts even if it lies past the end.
  local open_ended = { span = { [travel] = window.span[travel], [-travel] = order.ALL[-travel] }, travel = travel }
  local streams = {}
  local skipped = 0
  for index, set in ipairs(sets) do
    streams[index] = stream(set, open_ended, math.floor((expected + skip) / #sets) + 1, LISTED_BYTES / #sets)
  end
  local merged = require("merge").start(streams, travel)
  local last = window.span[-travel]
  for _ = 1, skip do
    local entry = merged()
    if not entry then
      break
    end
    skipped = skipped + entry.copies
  end
  return function()
    local entry = merged()
    return entry and order.compare(entry, last) * travel < 0 and entry or nil
  end,
    skipped
end

--- The first entry of a span.
---@param sets Set[]
---@param span Span
---@param travel Direction
---@param skip? number
---@return Entry?
function walk.first(sets, span, travel, skip)
  return (walk.start(sets, { span = span, travel = travel, skip = skip }, 1))()
end

return walk
