-- The members that a filter tests for: those of a set, of a sorted set, or of a list in the call.

---@class MemberSet: Membership
---@field option string
---@field len integer
---@field is_sorted? boolean

local host = require("host")
local slot = require("slot")
local member_set = {}

local STEP_MEMBERS = 128
local MOST_LISTED_BYTES = 8388608

--- Refuses a key that the caller may not read, before anything of it can show.
---@param option string
---@param membership Membership
---@return MemberSet
function member_set.bind(option, membership)
  local key = membership.key
  if not key then
    local list = membership.list
    local is_listed = membership.is_listed
    return { list = list, is_listed = is_listed, is_in = membership.is_in, option = option, len = #list }
  elseif slot.is_foreign(key) then
    error("CROSSSLOT Keys in request don't hash to the same slot, see the key of " .. option, 0)
  end
  -- `TYPE` is allowed to a user who may only write the key.
  local is_sorted = host.call(option, "TYPE", key).ok == "zset"
  local vetted = redis.pcall(is_sorted and "ZMSCORE" or "SMISMEMBER", key, "")
  if vetted.err then
    require("error").refused(option, "SMISMEMBER or ZMSCORE", vetted.err)
  end
  local len = host.call(option, is_sorted and "ZCARD" or "SCARD", key)
  slot.confirm_absent(option, { len == 0 and key or nil })
  return { key = key, is_in = membership.is_in, option = option, len = len, is_sorted = is_sorted }
end

--- For each candidate, whether the filter holds.
---@param self MemberSet
---@param candidates string[] A few hundred at most.
---@return boolean[]
function member_set.test(self, candidates)
  local verdicts = {}
  local is_listed = self.is_listed
  if self.key and self.len > 0 and candidates[1] then
    verdicts = host.call_with(self.option, self.is_sorted and "ZMSCORE" or "SMISMEMBER", self.key, candidates)
  end
  for index, candidate in ipairs(candidates) do
    -- A score can come as the number 0, which for a set would mean that the member is absent.
    local reply = verdicts[index]
    local is_member = is_listed and is_listed[candidate] or reply and (self.is_sorted or reply == 1)
    verdicts[index] = (is_member or false) == self.is_in
  end
  return verdicts
end

--- Gives a set's members by `SSCAN`, which holds only a few at a time. But that steps through every empty
--- bucket of a set that has shrunk, so it yields to `SMEMBERS` if it meets few members and they are short.
---@param self MemberSet
---@return fun(): string[]?
local function scan_set(self)
  ---@type string?
  local position = "0"
  local steps = 0
  local seen = 0
  local longest = 0
  local may_list = true
  return function()
    if not position then
      return nil
    end
    local is_sparse = seen > 0 and seen < steps * STEP_MEMBERS / 4
    if may_list and (self.len <= STEP_MEMBERS or is_sparse and longest * self.len <= MOST_LISTED_BYTES) then
      local members = redis.pcall("SMEMBERS", self.key)
      if not members.err then
        position = nil
        return members
      end
      may_list = false
    end
    local reply = host.call(self.option, "SSCAN", self.key, position, "COUNT", tostring(STEP_MEMBERS))
    position = reply[1] ~= "0" and reply[1] or nil
    steps = steps + 1
    seen = seen + #reply[2]
    for _, member in ipairs(reply[2]) do
      longest = math.max(longest, #member)
    end
    return reply[2]
  end
end

--- Its members, a few at a time and perhaps twice.
---@param self MemberSet
---@return fun(): string[]?
function member_set.members(self)
  if self.key and not self.is_sorted then
    return scan_set(self)
  end
  local listed = 0
  return function()
    local from = listed
    listed = listed + STEP_MEMBERS
    if self.list then
      return from == 0 and self.list or nil
    end
    return from < self.len and host.list({ key = self.key }, from, STEP_MEMBERS, 1, false) or nil
  end
end

return member_set
