-- Tells the entries that pass the filters from those that fail. The cheap filters go first.

---@class FilterChain
---@field prefix? string Nil also where the prefix has become a bound.
---@field glob? Glob
---@field member_sets MemberSet[]
---@field conditions { condition: Condition, lookup: Lookup, member_set?: MemberSet }[]
---@field is_distinct boolean

local budget = require("budget")
local host = require("host")
local order = require("order")
local chain = {}

--- Refuses filters that the caller may not use, whatever the range holds.
---@param request Request
---@return FilterChain
function chain.bind(request)
  local given = request.given
  local member_sets = {}
  local conditions = {}
  for index, membership in ipairs(given.memberships or {}) do
    member_sets[index] = require("member_set").bind(membership.is_in and "IN" or "NOTIN", membership)
  end
  for index, condition in ipairs(given.conditions or {}) do
    conditions[index] = {
      condition = condition,
      lookup = require("lookup").bind("WHERE", condition.pattern),
      member_set = condition.membership and require("member_set").bind("WHERE", condition.membership),
    }
  end
  local is_distinct = given.DISTINCT ~= nil
  return {
    prefix = given.PREFIX,
    glob = request.glob,
    member_sets = member_sets,
    conditions = conditions,
    is_distinct = is_distinct,
  }
end

--- Which members of a batch pass the filters that need no more than the member and one command.
---@param self FilterChain
---@param batch Entry[]
---@param met? MemberSet All of the batch is known to pass this one.
---@return table<string, boolean>
function chain.screen(self, batch, met)
  local members = {}
  local prefix = self.prefix
  local glob = self.glob
  for _, entry in ipairs(batch) do
    local member = entry.member
    budget.filter(#member * (1 + #self.member_sets + #self.conditions))
    if (not prefix or member:sub(1, #prefix) == prefix) and (not glob or glob.matches(member)) then
      members[#members + 1] = member
    end
  end
  for _, member_set in ipairs(self.member_sets) do
    local verdicts = member_set == met and members or require("member_set").test(member_set, members)
    local kept = {}
    for index, member in ipairs(members) do
      kept[#kept + 1] = verdicts[index] and member or nil
    end
    members = kept
  end
  local is_kept = {}
  for _, member in ipairs(members) do
    is_kept[member] = true
  end
  return is_kept
end

--- `DISTINCT`. It looks at the whole range and not at the walk so far, so it needs no memory of pages.
---@param entry Entry
---@param sets Set[]
---@param earlier Span
---@return boolean
local function is_first(entry, sets, earlier)
  for _, set in ipairs(sets) do
    local score = host.score(set, entry.member)
    if score and order.contains(earlier, { score = score, member = entry.member }) then
      return false
    end
  end
  return true
end

--- Whether an entry that got through the screen passes the other filters too.
---@param self FilterChain
---@param entry Entry
---@param sets Set[]
---@param range Span
---@param display Direction
---@return boolean
function chain.passes(self, entry, sets, range, display)
  if self.is_distinct then
    entry.copies = 1
    budget.filter(#entry.member * #sets)
    if not is_first(entry, sets, order.after(range, entry, -display)) then
      return false
    end
  end
  for _, bound in ipairs(self.conditions) do
    local value = bound.lookup.read(entry.member)
    local member_set = bound.member_set
    local holds
    budget.filter(#(value or ""))
    if not member_set then
      holds = bound.condition.holds(value)
    elseif value then
      holds = require("member_set").test(member_set, { value })[1]
    else
      holds = not member_set.is_in
    end
    if not holds then
      return false
    end
  end
  return true
end

return chain
