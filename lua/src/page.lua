-- From a request to its page.
--
-- Bounds, `DUE`, the pin and perhaps `PREFIX` make the range. The cursors narrow that to a window,
-- `BEFORE` turns it round, and `OFFSET` and `AROUND` set how many entries it skips.

---@class Page
---@field entries? Entry[]
---@field listing? string[] In place of the entries, as their set listed them.
---@field first? Point
---@field last? Point
---@field has_more boolean
---@field has_gaps? boolean
---@field may_be_short? boolean Whether it may end early, rather than fail, if the time runs out.
---@field next? Point Where the walk goes on.
---@field pin? number What every cursor of the reply carries.
---@field ranks? integer[]
---@field info? Info

local order = require("order")
local page = {}

--- Its entries are in display order.
---@param request Request
---@return Page
function page.find(request)
  local given = request.given
  local travel = request.travel
  local chain = given.filters > 0 and require("chain").bind(request)
  local sets = require("host").open(request.keys, given.WITHKEYS)
  local is_narrowed = given.DUE or given.PIN or given.PREFIX or request.from and request.from.pin
  local range = is_narrowed and require("range").new(sets, request) or { span = request.bounds }
  local is_filtered = chain and given.filters > (range.is_within_prefix and 1 or 0)
  if chain and range.is_within_prefix then
    chain.prefix = nil
  end
  if request.is_from_now then
    local last = require("walk").first(sets, range.span, -travel)
    request.from = last
    if chain and is_filtered and last then
      local finder = require("filter").new(chain, sets, range.span, request)
      request.from = require("resume").after_all_that_pass(finder, travel, last)
    end
  end
  local span = order.after(order.after(range.span, request.from, travel), request.stop, -travel)
  local window = { span = span, travel = travel, skip = request.offset }
  local found
  if chain and is_filtered then
    found = require("filtered").page(sets, request, range.span, window, chain)
  else
    found = require("plain").page(sets, request, range.span, window)
  end

  local entries = found.entries
  if entries then
    for index = 1, given.BEFORE and math.floor(#entries / 2) or 0 do
      local mirror = #entries + 1 - index
      local entry = entries[index]
      entries[index] = entries[mirror]
      entries[mirror] = entry
    end
    found.first = entries[1]
    found.last = entries[#entries]
    found.ranks = given.WITHRANKS and require("info").ranks(sets[1], entries, request.display, found.has_gaps)
  end
  local edge = given.BEFORE and found.first or found.last
  found.next = found.next or given.FOLLOW and (edge or request.from) or found.has_more and edge or nil
  found.pin = range.pin
  return found
end

return page
