-- Copies the scores from ARGV[1] to ARGV[2] of KEYS[2] into KEYS[1], which expires after ARGV[3] milliseconds.
-- It is one script, so that no crash can leave the copy there for ever, and no write can take its room.

-- An entry of a large sorted set takes less than this besides its member, which the allocator rounds up by a quarter.
local ENTRY_BYTES = 128
local ROUNDING = 1.25
-- The copy leaves the rest of maxmemory to other writers.
local USABLE_SHARE = 0.9
-- A copy of up to this size is made even if the free memory is not known.
local SMALL_BYTES = 1048576
local BATCH = 1000

local copy = KEYS[1]
local source = KEYS[2]
local size = redis.call("ZCOUNT", source, ARGV[1], ARGV[2])

local function fits(room)
  local needed = size * ENTRY_BYTES
  local head = redis.call("ZRANGE", source, ARGV[1], ARGV[2], "BYSCORE", "LIMIT", 0, 1)[1]
  local first = redis.call("ZRANK", source, head)
  local at = first
  while at < first + size and needed <= room do
    local last = math.min(at + BATCH, first + size) - 1
    for _, member in ipairs(redis.call("ZRANGE", source, ("%d"):format(at), ("%d"):format(last))) do
      needed = needed + #member * ROUNDING
    end
    at = at + BATCH
  end
  return needed <= room
end

if size > 0 then
  local info = redis.pcall("INFO", "memory")
  local limit = type(info) == "string" and tonumber(info:match("\nmaxmemory:(%d+)"))
  if not limit and not fits(SMALL_BYTES) then
    return { err = "ERR a copy of this size needs the server's maxmemory, which INFO does not give: allow +info" }
  elseif limit and limit > 0 and not fits(limit * USABLE_SHARE - tonumber(info:match("\nused_memory:(%d+)"))) then
    return { err = "ERR a copy would not fit under maxmemory: copy a smaller range, or use a server with history" }
  end
  redis.call("ZRANGESTORE", copy, source, ARGV[1], ARGV[2], "BYSCORE")
  redis.call("PEXPIRE", copy, ARGV[3])
end
return { size }
