-- The one budget of a call: entries examined, bytes filtered and bytes held.

local limits = require("limits")
local work = require("stopwatch").work
local budget = {}

local examined = 0
local filtered_bytes = 0
local held_bytes = 0

--- Charges for examining an entry, unless that would take the call past `most` entries.
---@param cost integer
---@param most number
---@param may_overrun boolean Whether the call's first entry is examined whatever it costs.
---@return boolean
function budget.examine(cost, most, may_overrun)
  if examined + cost > most and (examined > 0 or not may_overrun) then
    return false
  end
  examined = examined + cost
  return true
end

--- Takes back the charge for entries that were paid for and not examined.
---@param cost number
function budget.refund(cost)
  examined = math.max(examined - cost, 0)
end

--- Lets the filters make another search, with all of their budget.
function budget.restart_filters()
  examined = 0
  filtered_bytes = 0
end

--- Charges for bytes that filters go through.
---@param bytes number
function budget.filter(bytes)
  filtered_bytes = filtered_bytes + bytes
  work(1, bytes)
end

---@return boolean
function budget.is_out_of_filtered_bytes()
  return filtered_bytes > limits.MAX_FILTERED_BYTES
end

--- Charges for memory that the call keeps until it replies.
---@param bytes number
function budget.hold(bytes)
  held_bytes = limits.check("the memory for this page", held_bytes + bytes, "max-page-bytes", limits.MAX_PAGE_BYTES)
end

--- How many more bytes may be held.
---@return number
function budget.room()
  return limits.MAX_PAGE_BYTES - held_bytes
end

return budget
