-- Items that hold more than `ZRANGE` gives, with the values of `GET`. A nil would end an array, so it is
-- false here.

local budget = require("budget")
local cursor = require("cursor")
local limits = require("limits")
local stopwatch = require("stopwatch")
local details = {}

-- JSON takes at most 6 bytes for a byte and Base64 a third more, and the rest of a cursor is short.
local MOST_BYTES_PER_BYTE = 8
local LEAST_OVERHEAD = 48
local MOST_OVERHEAD = 200

--- Charges for the entries' cursors from their sizes. Encoding is slow, so a refusal must come before it.
---@param entries Entry[]
local function reserve_cursors(entries)
  local total = 0
  local longest = 0
  for _, entry in ipairs(entries) do
    total = total + #entry.member
    longest = math.max(longest, #entry.member)
  end
  cursor.check_size(longest * 4 / 3)
  budget.hold(total * 4 / 3 + #entries * LEAST_OVERHEAD)
  if
    total * MOST_BYTES_PER_BYTE > budget.room()
    or longest * MOST_BYTES_PER_BYTE + MOST_OVERHEAD > limits.MAX_CURSOR_BYTES
  then
    for _, entry in ipairs(entries) do
      local size = require("json").member_size(entry.member)
      cursor.check_size(size * 4 / 3)
      budget.hold((size - #entry.member) * 4 / 3)
    end
  end
end

--- The names of the keys that hold an entry, in the call's order.
---@param entry Entry
---@param keys string[]
---@return string[]
local function holder_names(entry, keys)
  local indexes = entry.holders or { entry.holder }
  local names = {}
  table.sort(indexes)
  for at, index in ipairs(indexes) do
    names[at] = keys[index]
    budget.hold(#keys[index])
  end
  return names
end

--- Ends a page whose time has run out with the entry at `index`, and returns its items.
---@param page Page
---@param items table<integer, table>
---@param index integer
---@param is_backward any
---@return table[]
local function shorten(page, items, index, is_backward)
  local kept = {}
  for at = is_backward and index or 1, is_backward and #page.entries or index do
    kept[#kept + 1] = items[at]
  end
  page.next = page.entries[index]
  page[is_backward and "first" or "last"] = page.next
  if page.info then
    page.info[is_backward and "has_prev" or "has_next"] = true
  end
  return kept
end

--- An array for each entry.
---@param page Page
---@param request Request
---@param lookups Lookup[]
---@return table[]
function details.rows(page, request, lookups)
  local given = request.given
  local items = {}
  if given.WITHCURSORS then
    reserve_cursors(page.entries)
  end
  for step = 1, #page.entries do
    -- They are made in the order of travel, so that the page can end with any.
    local index = given.BEFORE and #page.entries + 1 - step or step
    local entry = page.entries[index]
    ---@type any[]
    local row = { entry.member }
    row[#row + 1] = given.WITHSCORES and entry.text
    row[#row + 1] = page.ranks and page.ranks[index]
    row[#row + 1] = given.WITHCURSORS and cursor.encode(entry, request.display, page.pin)
    row[#row + 1] = given.WITHKEYS and holder_names(entry, request.keys)
    for _, lookup in ipairs(lookups) do
      local value = lookup.read(entry.member)
      budget.hold(#(value or ""))
      stopwatch.work(8, #(value or ""))
      row[#row + 1] = value
    end
    items[index] = row
    stopwatch.work(1, #entry.member)
    if stopwatch.is_over() and step < #page.entries then
      if not page.may_be_short then
        stopwatch.refuse()
      end
      items = shorten(page, items, index, given.BEFORE)
      break
    end
  end
  for _, lookup in ipairs(lookups) do
    lookup.confirm()
  end
  return items
end

return details
