-- A pattern of `GET` or `WHERE`: which key, and which field of it, holds a member's value.
--
-- It is split once, before any member is known, so a member's bytes never act as its syntax.

---@class Pattern
---@field text string
---@field prefix string
---@field suffix string
---@field field? string
---@field shared_key? string The `key` of `key->*`, which may be one hash or sorted set that has every member.

local pattern = {}

---@param option string
---@param text string
---@return Pattern
function pattern.parse(option, text)
  local star = text:find("*", 1, true)
  local most = require("limits").MAX_PATTERN_BYTES
  if #text > most then
    require("error").syntax(("a %s pattern can have at most %d bytes"):format(option, most))
  elseif not star then
    require("error").syntax("the " .. option .. " pattern %s has no * to stand for the member", text)
  end
  local prefix = text:sub(1, star - 1)
  local rest = text:sub(star + 1)
  -- As in `SORT`, an arrow with nothing after it is part of the key.
  local suffix, field = rest:match("^(.-)%->(.+)$")
  local shared_key = rest == "" and prefix:match("^(.*)%->$") or nil
  return { text = text, prefix = prefix, suffix = suffix or rest, field = field, shared_key = shared_key }
end

return pattern
