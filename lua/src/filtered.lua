-- A page with filters. It gathers as many passing entries as its options need, and cuts the page out of
-- those.

local filter = require("filter")
local info = require("info")
local order = require("order")
local seek = require("seek")
local filtered = {}

--- Passing entries in the order of travel: all of `whole`, or else the page and the one after it.
---@param finder Finder
---@param window Window
---@param whole Span|false
---@return Entry[], string, Entry?
local function gather(finder, window, whole)
  local request = finder.request
  local span = window.span
  local travel = window.travel
  local wanted = whole and 2 ^ 53 or window.skip + request.count + 1
  local member = request.given.AROUND
  -- A follower is most likely near the end, where a walk is short.
  if whole or not (request.given.FOLLOW and request.from) then
    filter.plan(finder, wanted)
  end
  if whole or not member then
    return filter.find(finder, whole or span, travel, wanted)
  end

  local score = finder.sets[1] and require("host").score(finder.sets[1], member)
  if not score then
    return {}, "end"
  end
  local centre = { score = score, member = member, side = -travel }
  local before, stop = filter.find(finder, order.past(span, centre, -travel), -travel, request.count)
  if stop == "budget" then
    return before, stop
  end
  local entries, after, last_stop = {}, filter.find(finder, order.past(span, centre, travel), travel, wanted)
  for index = 1, #before + #after do
    entries[index] = before[#before + 1 - index] or after[index - #before]
  end
  return entries, last_stop
end

--- How many of `entries` come before the page and up to its end, and whether the window has more.
---@param entries Entry[]
---@param request Request
---@param window Window
---@return integer, integer, boolean
local function cut_out(entries, request, window)
  local travel = window.travel
  local skip = not request.given.AROUND and window.skip or nil
  local passed = 0
  local limit = 0
  for index, entry in ipairs(entries) do
    passed = order.compare(entry, window.span[travel]) * travel < 0 and index or passed
    limit = order.compare(entry, window.span[-travel]) * travel < 0 and index or limit
    if entry.member == request.given.AROUND then
      skip = info.skip_to_centre(index - 1, request.count, #entries)
    end
  end
  if not skip then
    return 0, 0, false
  end
  local from = math.min(passed + skip, #entries)
  local to = math.max(math.min(from + request.count, limit), from)
  return from, to, to < limit
end

---@param sets Set[]
---@param request Request
---@param range Span
---@param window Window
---@param chain FilterChain
---@return Page
function filtered.page(sets, request, range, window, chain)
  local given = request.given
  local finder = filter.new(chain, sets, range, request)
  local travel = window.travel
  -- The option by which the page starts a number of entries away, which only a complete call can count.
  local jump = given.AROUND and "AROUND" or request.offset > 0 and "OFFSET"
  local is_complete = (jump or given.WITHINFO) and filter.is_complete(finder)
  if jump and not is_complete then
    require("error").over_max_scan(jump, request.max_scan)
  end
  local is_counting = is_complete and given.WITHINFO

  local entries, stop, reached = gather(finder, window, is_counting and range or false)
  if stop == "budget" and (jump or is_counting) then
    local text = "ERR %s needs more than any MAXSCAN allows, as filters stop after %d bytes"
    error(text:format(jump or "WITHINFO", require("limits").MAX_FILTERED_BYTES), 0)
  end
  for _, condition in ipairs(chain.conditions) do
    condition.lookup.confirm()
  end

  local from, to, has_more = cut_out(entries, request, window)
  local page = { entries = {}, has_more = has_more, has_gaps = true }
  for index = from + 1, to do
    page.entries[index - from] = entries[index]
  end
  if stop == "budget" then
    page.next = reached
  elseif stop == "end" and given.FOLLOW and not has_more then
    -- A follower goes on from the end of its window, so that what has failed is not examined again.
    if is_counting or finder.listed then
      reached = require("walk").first(sets, window.span, -travel)
    end
    page.next = reached and pcall(require("cursor").encode, reached, request.display) and reached or nil
  end
  if is_counting then
    local behind = info.copies(entries, 1, from)
    local covered = info.copies(entries, from + 1, to)
    page.info = info.exact(request, info.copies(entries, 1, #entries), behind, covered)
  elseif given.WITHINFO then
    local behind = seek.count(sets, order.past(range, window.span[travel], -travel)) > 0
    local ahead = stop ~= "end" or seek.count(sets, order.past(range, window.span[-travel], travel)) > 0
    page.info = given.BEFORE and { has_prev = ahead, has_next = behind } or { has_prev = behind, has_next = ahead }
  end
  return page
end

return filtered
