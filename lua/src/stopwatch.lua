-- The time of a call, where the server gives a script a clock. That is `os.clock`, from Redis 7.4 and Valkey 8.
-- It counts the time that the process has run, and is read only after a piece of work that is worth it.

local limits = require("limits")
local stopwatch = {}

-- Work is counted in bytes that are gone through, and this many more for each entry.
local ENTRY_WORK = 128
local WORK_PER_READING = 16384

-- Redis raises an error at the name of a global that is not there.
local clock = (rawget(_G, "os") or {}).clock
local limit = limits.MAX_CALL_MS / 1000
local refusal_after = limit
local unclocked_work = 0
local spent = 0
local started

--- Charges for work that has been done, and says whether the time has run out.
---@param entries number
---@param bytes number
---@return boolean
function stopwatch.work(entries, bytes)
  unclocked_work = unclocked_work + entries * ENTRY_WORK + bytes
  if clock and unclocked_work >= WORK_PER_READING then
    local now = clock()
    started = started or now
    spent = now - started
    unclocked_work = 0
  end
  return spent >= limit
end

--- Grants a quarter more time to a call that can hand over a short page.
function stopwatch.extend()
  refusal_after = limit * 1.25
end

--- Whether the call may do no more.
---@return boolean
function stopwatch.is_over()
  return spent >= refusal_after
end

function stopwatch.refuse()
  limits.check("the time for this call", 1 / 0, "max-call-ms", limits.MAX_CALL_MS)
end

--- Like `work`, but fails if the call may do no more.
---@param entries number
---@param bytes number
function stopwatch.check(entries, bytes)
  if stopwatch.work(entries, bytes) and stopwatch.is_over() then
    stopwatch.refuse()
  end
end

return stopwatch
