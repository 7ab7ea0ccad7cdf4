-- Keeps the keys that a call reads and does not declare to its slot.
--
-- A script cannot ask whether it runs in a cluster without rights that a reader may lack. But a command
-- on several keys is refused there unless they share a slot and, while it migrates, are all present.

local slot = {}

--- Only the first pair of braces counts, so nothing that is appended can change a key's tag.
---@param key string
---@return string?
function slot.hash_tag(key)
  return key:match("^[^{]*{([^}]+)}")
end

--- Flips the bit that is worth `value`. Not every host has bitwise operators, or a library for them.
---@param bits integer
---@param value integer
---@return integer
local function flip(bits, value)
  return bits % (2 * value) < value and bits + value or bits - value
end

--- The checksum by which a cluster gives a key its slot. Its polynomial has bits 0, 5 and 12.
---@param bytes string
---@return integer
local function crc16(bytes)
  local crc = 0
  for at = 1, #bytes do
    local code = bytes:byte(at)
    for _ = 1, 8 do
      local is_carried = (crc >= 32768) ~= (code >= 128)
      crc = crc % 32768 * 2
      code = code % 128 * 2
      crc = is_carried and flip(flip(crc + 1, 32), 4096) or crc
    end
  end
  return crc
end

--- Whether this is a cluster, and `key` has another slot than the call.
---@param key string
---@return boolean
function slot.is_foreign(key)
  local ours = slot.hash_tag(KEYS[1]) or KEYS[1]
  local theirs = slot.hash_tag(key) or key
  local reply = ours ~= theirs and redis.pcall("EXISTS", KEYS[1], key)
  return type(reply) == "table"
    and require("error").kind(reply.err) == "slot"
    and crc16(ours) % 16384 ~= crc16(theirs) % 16384
end

--- On a node that is importing the slot, a lone key that has yet to arrive reads as missing.
---@param option string
---@param keys string[] A few hundred at most.
function slot.confirm_absent(option, keys)
  if keys[1] then
    require("host").call_with(option, "EXISTS", KEYS[1], keys)
  end
end

return slot
