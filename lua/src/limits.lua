-- What bounds a call: the module's default settings, and its fixed limits.

local limits = {
  -- The script is much slower than the module, and has no setting by which to allow a large page.
  MAX_CALL_MS = 1000,
  MAX_COUNT = 10000,
  MAX_CURSOR_BYTES = 1048576,
  MAX_KEYS = 1024,
  MAX_PAGE_BYTES = 536870912,
  MAX_SCAN = 100000,
  MAX_PATTERNS = 64,
  MAX_FILTERS = 16,
  MAX_PATTERN_BYTES = 1024,
  MAX_FILTERED_BYTES = 536870912,
}

--- Passes `amount` if the setting allows it. `what` names it in the error.
---@param what string
---@param amount number
---@param setting string
---@param limit integer
---@return integer
function limits.check(what, amount, setting, limit)
  if amount > limit then
    error(string.format("ERR %s exceeds zpage.%s (%d)", what, setting, limit), 0)
  end
  return amount
end

return limits
