-- Base64URL without padding, for which no host's Lua has a library.

local byte = string.byte
local char = string.char
local unpack = table.unpack or unpack
local base64 = {}

-- A Lua function can take or give only so many values. This is a multiple of both 3 and 4.
local BLOCK = 768

-- The last bytes that were decoded, and their digits.
local known_bytes = ""
local known_text = ""

--- Nil if `convert` gives that for any block.
---@param text string
---@param convert fun(block: string): string?
---@return string?
local function by_blocks(text, convert)
  local blocks = {}
  for from = 1, #text, BLOCK do
    local block = convert(text:sub(from, from + BLOCK - 1))
    if not block then
      return nil
    end
    blocks[#blocks + 1] = block
  end
  return table.concat(blocks)
end

--- Inside a tie, a reply's cursor starts as the call's did. So if the first `likely` bytes are those that
--- were last decoded, their digits are reused.
---@param bytes string
---@param likely? integer
---@return string
function base64.encode(bytes, likely)
  local shared = likely and likely - likely % 3
  if shared and bytes:sub(1, shared) == known_bytes:sub(1, shared) then
    return known_text:sub(1, math.floor(shared / 3) * 4) .. base64.encode(bytes:sub(shared + 1))
  elseif #bytes > BLOCK then
    return by_blocks(bytes, base64.encode) or ""
  end
  local digits = { [0] = 65, byte("BCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", 1, 63) }
  -- The bytes become digits in place, from the end, since growing a second table would cost more.
  local missing = -#bytes % 3
  local len = (#bytes + missing) / 3 * 4
  local codes = { byte(bytes .. ("\0"):rep(len - #bytes), 1, len) }
  local at = len
  for last = #bytes + missing, 3, -3 do
    local first = codes[last - 2]
    local second = codes[last - 1]
    local third = codes[last]
    local low2 = first % 4
    local low4 = second % 16
    local low6 = third % 64
    codes[at - 3] = digits[(first - low2) / 4]
    codes[at - 2] = digits[low2 * 16 + (second - low4) / 16]
    codes[at - 1] = digits[low4 * 4 + (third - low6) / 64]
    codes[at] = digits[low6]
    at = at - 4
  end
  return char(unpack(codes, 1, len - missing))
end

--- Takes padding or none.
---@param padded string
---@return string?
function base64.decode(padded)
  local text, padding = padded:match("^([%w_-]*)(=?=?)$")
  local missing = text and -#text % 4
  if not text or missing == 3 or #padding > missing then
    return nil
  elseif #text > BLOCK then
    return by_blocks(text, base64.decode)
  end
  -- The value of each digit, by its code less 44.
  -- stylua: ignore
  local values = {
    62, 0, 0, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 0, 0, 0, 0, 0, 0, 0,
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 0, 0, 0, 0, 63, 0,
    26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51,
  }
  -- The digits become bytes in place.
  local codes = { byte(text .. "AA", 1, #text + missing) }
  local len = 0
  for at = 4, #text + missing, 4 do
    local second = values[codes[at - 2] - 44]
    local third = values[codes[at - 1] - 44]
    local low4 = second % 16
    local low2 = third % 4
    len = len + 3
    codes[len - 2] = values[codes[at - 3] - 44] * 4 + (second - low4) / 16
    codes[len - 1] = low4 * 16 + (third - low2) / 4
    codes[len] = low2 * 64 + values[codes[at] - 44]
  end
  -- The bits past the last byte must be zero.
  if missing > 0 and codes[len - missing + 1] ~= 0 then
    return nil
  end
  known_bytes = char(unpack(codes, 1, len - missing))
  known_text = text
  return known_bytes
end

return base64
