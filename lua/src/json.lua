-- JSON as the module writes it, for what is not a plain integer or plain ASCII. `cjson` keeps only 14
-- digits of a number, and does not check UTF-8.

local json = {}

--- The fewest digits that read back to the same bits.
---@param score number
---@return string
function json.score(score)
  if score - score ~= 0 then
    return score > 0 and '"inf"' or '"-inf"'
  elseif score == 0 then
    return 1 / score < 0 and "-0.0" or "0.0"
  end
  local text
  -- Only the tiniest numbers can have a shorter form that is not their first 15 digits.
  for decimals = math.abs(score) < 1e-307 and 0 or 14, 16 do
    text = ("%." .. decimals .. "e"):format(score)
    if require("order").parse_score(text) == score then
      break
    end
  end
  local sign, first, rest, power = text:match("^(-?)(%d)%.?(%d-)0*e(.*)")
  local digits = first .. rest
  local point = math.floor((power .. ".0") * 1.0) + 1
  if point < -4 or point > 16 then
    return ("%s%s%s%se%+d"):format(sign, first, rest == "" and "" or ".", rest, point - 1)
  elseif point <= 0 then
    return sign .. "0." .. ("0"):rep(-point) .. digits
  elseif point < #digits then
    return sign .. digits:sub(1, point) .. "." .. digits:sub(point + 1)
  end
  return sign .. digits .. ("0"):rep(point - #digits) .. ".0"
end

---@param bytes string
---@return boolean
function json.is_utf8(bytes)
  for _, sequence in ipairs({
    "[\194-\223][\128-\191]",
    "\224[\160-\191][\128-\191]",
    "[\225-\236\238\239][\128-\191][\128-\191]",
    "\237[\128-\159][\128-\191]",
    "\240[\144-\191][\128-\191][\128-\191]",
    "[\241-\243][\128-\191][\128-\191][\128-\191]",
    "\244[\128-\143][\128-\191][\128-\191]",
  }) do
    bytes = bytes:gsub(sequence, " ")
  end
  return not bytes:find("[\128-\255]")
end

---@param text string
---@return string
function json.escape(text)
  local named =
    { ['"'] = '\\"', ["\\"] = "\\\\", ["\b"] = "\\b", ["\f"] = "\\f", ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }
  return (
    text:gsub('[%c"\\]', function(char)
      return named[char] or char:byte() < 32 and ("\\u%04x"):format(char:byte())
    end)
  )
end

--- The bytes that a member takes in a cursor's object.
---@param member string
---@return number
function json.member_size(member)
  return json.is_utf8(member) and #json.escape(member) or #member * 4 / 3
end

return json
