-- A position in the order, to and from Base64URL of a JSON object.

---@class Cursor: Point
---@field pin? number The highest score that its walk may return.
---@field is_snapshot? boolean Whether it names a snapshot of the module.

local base64 = require("base64")
local limits = require("limits")
local order = require("order")
local cursor = {}

local ADVICE = ": pass a reply's cursor as it is, or 0 to start"
local BAD_FIELD = "a field is repeated or has a value of the wrong kind"

--- Nil for an absent field, and false for a bad one.
---@param value any
---@param kind "score"|"string"|"boolean"|"number"
---@param alias any The same field under the name that applications gave it by hand.
---@return any
local function field(value, kind, alias)
  if alias ~= nil then
    return value == nil and field(alias, kind)
  elseif value == nil or value == cjson.null then
    return nil
  elseif kind ~= "score" then
    return type(value) == kind and (kind == "boolean" and tostring(value) or value)
  end
  -- Multiplying makes a float of an integer in Lua 5.4, but in miniredis it would take the sign off a zero.
  if value == 0 then
    return value
  end
  -- `cjson` also reads NaN and infinities, which JSON has no numbers for.
  return type(value) == "number" and value - value == 0 and value * 1.0
    or type(value) == "string" and order.parse_score(value)
    or false
end

--- The cursor, or else what is wrong with it.
---@param text string
---@param display Direction
---@return Cursor?, string?
local function parse(text, display)
  local object = base64.decode(text)
  if not object then
    return nil, text == "$" and "it needs FOLLOW, and goes after CURSOR or BEFORE" or "it is not Base64URL" .. ADVICE
  end
  local is_object = object:find("^%s*{[\1-\127]*$")
    or object:find("^%s*{[\1-\255]*$") and require("json").is_utf8(object)
  local is_json, fields = pcall(cjson.decode, is_object and object)
  if not is_json or type(fields) ~= "table" then
    return nil, "it does not hold a JSON object" .. ADVICE
  end

  local version = field(fields.v, "number")
  if version == 3 then
    return nil, "it was made with CHANGES: add CHANGES, and give it after CURSOR"
  elseif version and version ~= 1 and version ~= 2 and version >= 0 and version % 1 == 0 then
    return nil,
      version == 0 and "there is no format 0" or ("format %.0f comes from a newer release of zpage"):format(version)
  end
  local score = field(fields.score, "score", fields.last_score)
  local pin = field(fields.snapshot_at, "score")
  local member = field(fields.member, "string", fields.last_member)
  local encoded = field(fields.member_b64, "string")
  local rev = field(fields.rev, "boolean")
  if
    score == false
    or pin == false
    or member == false
    or encoded == false
    or rev == false
    or version ~= nil and version ~= 1 and version ~= 2
  then
    return nil, BAD_FIELD
  elseif not score then
    return nil, "it has no score"
  elseif (member == nil) == (encoded == nil) then
    return nil, "it needs exactly one of member and member_b64"
  end
  member = member or base64.decode(encoded)
  if not member then
    return nil, "its member_b64 is not Base64URL"
  elseif version == 2 and not (type(fields.moment) == "string" and fields.moment:find("^%x+%-%x+%-%x+$")) then
    return nil, "it has format 2, and names no snapshot"
  elseif rev and (rev == "true") ~= (display < 0) then
    return nil, "it was made in the other direction: " .. (display > 0 and "add REV" or "drop REV")
  end
  return { score = score, member = member, pin = pin, is_snapshot = version == 2 or nil }
end

--- Without the white space round it.
---@param text string
---@return string
function cursor.trim(text)
  local from = text:find("[^ \t\n\f\r]")
  return from and text:match(".*[^ \t\n\f\r]", from) or ""
end

--- Reads a cursor for a page that is shown in `display` order. Nil for no position.
---@param given? string
---@param display Direction
---@return Cursor?
function cursor.decode(given, display)
  local position, fault
  if given and #given > limits.MAX_CURSOR_BYTES then
    fault = ("it is longer than zpage.max-cursor-bytes (%d)"):format(limits.MAX_CURSOR_BYTES)
  elseif given then
    local text = cursor.trim(given)
    if text ~= "" and text ~= "0" then
      position, fault = parse(text, display)
    end
  end
  if fault then
    require("error").raise("ERR invalid cursor, got %s: " .. fault, given)
  end
  return position
end

---@param score number
---@return string
local function score_json(score)
  local is_plain = score % 1 == 0 and score ~= 0 and score < 1e15 and score > -1e15
  return is_plain and ("%d.0"):format(score) or require("json").score(score)
end

--- Fails rather than hand out a cursor that `decode` would refuse as too long.
---@param bytes number
function cursor.check_size(bytes)
  limits.check("a cursor for this page", bytes, "max-cursor-bytes", limits.MAX_CURSOR_BYTES)
end

---@param entry Point
---@param display Direction
---@param pin? number
---@return string
function cursor.encode(entry, display, pin)
  local name = ',"member":"'
  local member = entry.member or ""
  cursor.check_size(#member)
  if not member:find('^[^%c"\\\128-\255]*$') then
    local json = require("json")
    if json.is_utf8(member) then
      member = json.escape(member)
    else
      name = ',"member_b64":"'
      member = base64.encode(member)
    end
  end
  local head = '{"score":' .. score_json(entry.score) .. name
  local object = head
    .. member
    .. (display < 0 and '","rev":true' or '","rev":false')
    .. (pin and ',"snapshot_at":' .. score_json(pin) .. "}" or "}")
  cursor.check_size(#object * 4 / 3)
  return base64.encode(object, #head)
end

return cursor
