-- The globs of `ZSCAN`. What lies between two stars has a fixed length, so the leftmost place for it is
-- always good, and no glob can make the search backtrack.

---@class Glob
---@field matches fun(text: string): boolean

local budget = require("budget")
local glob = {}

-- The server can kill a script only between two calls of Lua's matcher, so none may take many more steps.
local STEPS_PER_SEARCH = 4096

-- Lua 5.1 cannot have the byte 0 in a pattern, and Lua 5.4 has no name for it. So it is written as all but
-- the other bytes.
local ZERO = "[^\1-\255]"
local NOTHING = "[^%c\1-\255]"

---@param code integer
---@return string
local function literal(code)
  local char = string.char(code)
  return code == 0 and ZERO or char:find("%w") and char or "%" .. char
end

--- The Lua pattern for the class whose `[` is just before `at`, and where the glob goes on.
---@param text string
---@param at integer
---@return string, integer
local function class(text, at)
  local is_negated = text:sub(at, at) == "^"
  local is_listed = {}
  local listed = {}
  at = at + (is_negated and 1 or 0)
  while at <= #text and text:sub(at, at) ~= "]" do
    local from, second, third = text:byte(at, at + 2)
    local to = from
    local width = 1
    if from == 92 and second then
      from = second
      to = second
      width = 2
    elseif second == 45 and third then
      to = math.max(from, third)
      from = math.min(from, third)
      width = 3
    end
    for code = from, to do
      is_listed[code] = true
    end
    at = at + width
  end
  local has_zero = is_listed[0] == true
  for code = 1, 255 do
    if (is_listed[code] == true) ~= has_zero then
      listed[#listed + 1] = literal(code)
    end
  end
  is_negated = is_negated ~= has_zero
  if #listed == 0 then
    return is_negated and "." or NOTHING, at + 1
  end
  return (is_negated and "[^" or "[") .. table.concat(listed) .. "]", at + 1
end

--- Where the leftmost match of a run ends, if there is one after the first `passed` bytes.
---@param subject string
---@param run { pattern: string, len: integer }
---@param passed integer
---@return integer?
local function find_run(subject, run, passed)
  local starts = math.ceil(STEPS_PER_SEARCH / #run.pattern)
  for from = passed, #subject - run.len, starts do
    local window = subject:sub(from + 1, from + starts + run.len - 1)
    budget.filter((#window - run.len + 1) * #run.pattern / 2)
    local _, last = window:find(run.pattern)
    if last then
      return from + last
    end
  end
end

--- Any bytes within the limit are a glob, as they are for the server.
---@param text string
---@return Glob
function glob.parse(text)
  local most = require("limits").MAX_PATTERN_BYTES
  if #text > most then
    require("error").syntax(("a MATCH pattern can have at most %d bytes"):format(most))
  end
  local first
  local runs = {}
  local steps = {}
  local at = 1
  while at <= #text do
    local char = text:sub(at, at)
    at = at + 1
    if char == "*" then
      if not first then
        first = { pattern = "^" .. table.concat(steps), len = #steps }
      elseif #steps > 0 then
        runs[#runs + 1] = { pattern = table.concat(steps), len = #steps }
      end
      steps = {}
    elseif char == "[" then
      steps[#steps + 1], at = class(text, at)
    elseif char == "\\" and at <= #text then
      steps[#steps + 1] = literal(text:byte(at))
      at = at + 1
    else
      steps[#steps + 1] = char == "?" and "." or literal(char:byte())
    end
  end
  local last = "^" .. table.concat(steps) .. "$"

  local function matches(subject)
    budget.filter(#subject)
    if not first then
      return subject:find(last) ~= nil
    end
    ---@type integer?
    local passed = subject:find(first.pattern) and first.len
    for _, run in ipairs(runs) do
      passed = passed and find_run(subject, run, passed)
    end
    local from = #subject - #steps
    return passed ~= nil and from >= passed and subject:find(last, from + 1) ~= nil
  end
  return { matches = matches }
end

return glob
