-- Reads the value that a pattern names for a member, for `GET` and `WHERE`. The server applies the
-- caller's ACL to each read.

---@class Lookup
---@field read fun(member: string): string|false
---@field confirm fun() Fails if a value that was read as nil may be on another node.

local slot = require("slot")
local lookup = {}

local MOST_UNCONFIRMED = 256
-- A caller is often allowed only one of two commands that read the same value.
local SUBSTITUTES = { MGET = "GET", ZSCORE = "ZMSCORE" }

--- The kind of error, if `reply` is one.
---@param reply any
---@return string?
local function fault(reply)
  return type(reply) == "table" and reply.err and (require("error").kind(reply.err) or "other") or nil
end

--- The command that reads the `key` of a pattern `key->*`, if it is a hash or a sorted set. To a caller who
--- may not learn its type, it is neither.
---@param option string
---@param key string
---@return string?
local function command_for_shared_key(option, key)
  local reply = redis.pcall("TYPE", key)
  if fault(reply) == "denied" then
    return nil
  elseif reply.err then
    require("error").refused(option, "TYPE", reply.err)
  elseif reply.ok == "none" then
    slot.confirm_absent(option, { key })
  end
  return ({ hash = "HGET", zset = "ZSCORE" })[reply.ok]
end

--- Refuses a pattern that could not be read safely, whatever the page turns out to hold.
---@param option string
---@param pattern Pattern
---@return Lookup
function lookup.bind(option, pattern)
  local shared = pattern.shared_key
  local command = shared and not slot.is_foreign(shared) and command_for_shared_key(option, shared)
  shared = command and shared or nil
  -- Without a whole tag in the prefix, this key is all but sure to have another slot.
  if not shared and slot.is_foreign(pattern.prefix .. "*") then
    require("error").raise(
      "ERR " .. option .. " pattern may leave the key's slot, %s needs the key's hash tag before its *",
      pattern.text
    )
  end
  command = command or pattern.field and "HGET" or "MGET"
  local absent = {}

  local function confirm()
    slot.confirm_absent(option, absent)
    absent = {}
  end

  local function read(member)
    local key = shared or pattern.prefix .. member .. pattern.suffix
    local reply
    if shared or pattern.field then
      reply = redis.pcall(command, key, pattern.field or member)
    else
      reply = redis.pcall(command, key)
    end
    local kind = fault(reply)
    if SUBSTITUTES[command] and (kind == "denied" or kind == "missing") then
      command = SUBSTITUTES[command]
      return read(member)
    elseif kind and kind ~= "type" then
      require("error").refused(option, command, reply.err)
    end
    local value = not kind and reply
    if type(value) == "table" then
      value = value[1] or false
    end
    if type(value) == "number" then
      value = require("score").text(value)
    elseif not value and not shared then
      absent[#absent + 1] = key
      if #absent == MOST_UNCONFIRMED or #key > 1024 then
        confirm()
      end
    end
    return value
  end
  return { read = read, confirm = confirm }
end

return lookup
