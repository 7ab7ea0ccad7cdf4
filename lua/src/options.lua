-- The option words: which there are, and which of them a call gives.

--- Each word that comes only once has its value under its name.
---@class Options
---@field [string] string
---@field patterns? Pattern[]
---@field memberships? Membership[]
---@field conditions? Condition[]
---@field filters integer How many there are of both.

local options = {}

-- How many arguments follow each word, apart from the items of a list. `PAGED` is the script's own.
-- stylua: ignore
local WORDS = {
  CURSOR = 1, BEFORE = 1, AROUND = 1, UNTIL = 1, OFFSET = 1, COUNT = 1, REV = 0, MIN = 1, MAX = 1, PIN = 0,
  SNAPSHOT = 0, ASOF = 1,
  WITHSCORES = 0, WITHRANKS = 0, WITHCURSORS = 0, WITHKEYS = 0, GET = 1, WITHINFO = 0,
  MATCH = 1, PREFIX = 1, IN = 1, NOTIN = 1, AMONG = 1, EXCEPT = 1, WHERE = 3, DISTINCT = 0, DISJOINT = 0,
  MAXSCAN = 1, FOLLOW = 0, INORDER = 0, DUE = 1, LAG = 1, CHANGES = 0, PAGED = 1,
}

local CONFLICTS = "CURSOR/BEFORE CURSOR/AROUND BEFORE/AROUND AROUND/UNTIL AROUND/OFFSET"
  .. " AROUND/FOLLOW UNTIL/FOLLOW OFFSET/FOLLOW PIN/FOLLOW SNAPSHOT/FOLLOW ASOF/FOLLOW"

---@param args string[]
---@return Options
function options.read(args)
  ---@type Options
  local given = { filters = 0 }
  local at = 1
  while args[at] do
    local word = WORDS[args[at]] and args[at] or args[at]:upper()
    local operands = WORDS[word] or require("error").unknown_option(args[at])
    if not args[at + operands] then
      require("error").syntax(word .. " needs " .. (operands > 1 and "a pattern, a test and an operand" or "a value"))
    elseif
      word == "GET"
      or word == "IN"
      or word == "NOTIN"
      or word == "AMONG"
      or word == "EXCEPT"
      or word == "WHERE"
    then
      at = at + require("repeated").add(given, word, args, at + 1)
    elseif given[word] then
      require("error").syntax(word .. " is given twice")
    else
      given[word] = args[at + operands]
    end
    at = at + 1 + operands
  end
  if given.CHANGES then
    error("ERR CHANGES needs the module, as a script cannot see writes", 0)
  elseif given.BEFORE or given.AROUND or given.FOLLOW then
    for a, b in CONFLICTS:gmatch("(%u+)/(%u+)") do
      if given[a] and given[b] then
        require("error").syntax(a .. " cannot be used with " .. b)
      end
    end
  end
  return given
end

return options
