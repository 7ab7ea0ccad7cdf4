-- A page without filters: one read of the walk, and counts up to cuts.

local host = require("host")
local order = require("order")
local seek = require("seek")
local plain = {}

-- A longer page is passed on as the server lists it only if a sample says that it is small.
local SHORT_PAGE = 32
local RELAYED_BYTES = 4194304

--- The page as its set lists it, and its length. Nil where that is not cheaper.
---@param set Set
---@param window Window
---@param request Request
---@return Page?, integer?
local function relay(set, window, request)
  local from, limit = seek.indexes(set, window.span, window.travel)
  from = from + window.skip
  local len = math.min(limit - from, request.count)
  local with_scores = request.given.WITHSCORES
  if len <= 0 or len > SHORT_PAGE and len * #host.list(set, from, 1, window.travel, false)[1] > RELAYED_BYTES then
    return nil
  end
  local shown = request.given.BEFORE and set.size - from - len or from
  local listing = host.list(set, shown, len, request.display, with_scores)
  local function entry(at)
    return {
      score = with_scores and order.stored_score(listing[at + 1]) or host.score(set, listing[at]),
      member = listing[at],
    }
  end
  local first = (request.given.BEFORE or request.given.WITHINFO) and entry(1)
  local last = entry(with_scores and #listing - 1 or #listing)
  return { listing = listing, first = first, last = last, has_more = from + len < limit }, len
end

--- The page, how many entries it covers, and how many were skipped.
---@param sets Set[]
---@param window Window
---@param request Request
---@return Page, integer, number
local function read(sets, window, request)
  local source, skipped = require("walk").start(sets, window, request.count + 1)
  local hold = require("budget").hold
  local entries = {}
  local covered = 0
  local ahead = source()
  while ahead and #entries < request.count do
    hold(#ahead.member)
    entries[#entries + 1] = ahead
    covered = covered + ahead.copies
    ahead = source()
  end
  return { entries = entries, has_more = ahead ~= nil }, covered, skipped
end

---@param sets Set[]
---@param request Request
---@param range Span
---@param window Window
---@return Page
function plain.page(sets, request, range, window)
  local given = request.given
  if given.AROUND then
    require("info").centre(sets, window, given.AROUND, request.count)
  elseif request.is_merge and window.skip > request.max_scan then
    require("error").over_max_scan("OFFSET", request.max_scan)
  end
  local skipped = window.skip
  local page
  local covered
  if #sets == 1 and not request.has_rows then
    page, covered = relay(sets[1], window, request)
  end
  if not page then
    page, covered, skipped = read(sets, window, request)
  end
  if given.WITHINFO then
    local behind = seek.count(sets, order.past(range, window.span[window.travel], -window.travel)) + skipped
    page.info = require("info").exact(request, seek.count(sets, range), behind, covered or 0)
    if sets[2] and not given.DISJOINT then
      page.info = require("shared").count_once(sets, request, range, window, #page.entries, page.info)
    end
  end
  return page
end

return plain
