-- The shape of a reply. A nil would end an array, so it is false here.

local cursor = require("cursor")
local reply = {}

---@param page Page
---@param request Request
---@param lookups Lookup[]
---@return table
function reply.build(page, request, lookups)
  local given = request.given
  local items = page.listing
  local info = page.info
  if request.has_rows then
    items = require("details").rows(page, request, lookups)
  elseif not items then
    items = {}
    for _, entry in ipairs(page.entries) do
      items[#items + 1] = entry.member
      items[#items + 1] = given.WITHSCORES and entry.text
    end
  end
  local function encode(entry)
    return entry and cursor.encode(entry, request.display, page.pin) or false
  end
  local following = encode(page.next)
  -- stylua: ignore
  return {
    following or "0",
    items,
    info and {
      "total", info.total or false,
      "offset", info.offset or false,
      "first", page.first == page.next and following or encode(page.first),
      "last", page.last == page.next and following or encode(page.last),
      "has_prev", info.has_prev and 1 or 0,
      "has_next", info.has_next and 1 or 0,
    },
  }
end

return reply
