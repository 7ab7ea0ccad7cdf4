-- A page with filters. It gathers as many passing entries as its options need, and takes the page out of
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
---@return Matches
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
  return require("around").gather(finder, window, member, request.count)
end

--- Refuses an option that cannot do with a short page, and names what ran out.
---@param option string
---@param max_scan integer
local function refuse(option, max_scan)
  if require("stopwatch").work(0, 0) then
    require("stopwatch").refuse()
  elseif require("budget").is_out_of_filtered_bytes() then
    local text = "ERR %s needs more than any MAXSCAN allows, as filters stop after %d bytes"
    error(text:format(option, require("limits").MAX_FILTERED_BYTES), 0)
  end
  require("error").over_max_scan(option, max_scan)
end

--- The info of a call that has not examined its whole range. `from` of what was found lie before the page.
---@param finder Finder
---@param window Window
---@param found Matches
---@param from integer
---@param first? Entry The page's first entry.
---@return Info
local function rough_info(finder, window, found, from, first)
  local given = finder.request.given
  local travel = window.travel
  local start = window.span[travel]
  local finish = given.AROUND and not first and start or window.span[-travel]
  if given.AROUND and first then
    start = { score = first.score, member = first.member, side = -travel }
  end
  local is_any_past = seek.count(finder.sets, order.past(finder.range, finish, travel)) > 0
  -- An offset counts on past the end of the window.
  local behind = from > 0
    or window.skip > 0 and is_any_past
    or seek.count(finder.sets, order.past(finder.range, start, -travel)) > 0
  local ahead = found.stop ~= "end" or is_any_past
  return given.BEFORE and { has_prev = ahead, has_next = behind } or { has_prev = behind, has_next = ahead }
end

--- How many of `entries` come before the page and up to its end, and whether the window has more.
---@param entries Entry[]
---@param request Request
---@param window Window
---@return integer, integer, boolean
local function page_range(entries, request, window)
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
  -- The option by which the page starts a number of entries away cannot do with a short page.
  local jump = given.AROUND and "AROUND" or request.offset > 0 and "OFFSET"
  local is_counting = given.WITHINFO and filter.is_complete(finder)

  local found = gather(finder, window, is_counting and range or false)
  local from, to, has_more = page_range(found, request, window)
  if found.stop == "budget" and (is_counting or jump and to - from < request.count) then
    refuse(jump or "WITHINFO", request.max_scan)
  end
  for _, condition in ipairs(chain.conditions) do
    condition.lookup.confirm()
  end

  local entries = {}
  local page = { entries = entries, has_more = has_more or found.stop == "budget", has_gaps = true }
  page.may_be_short = not jump and not is_counting
  for index = from + 1, to do
    entries[index - from] = found[index]
  end
  if found.stop == "budget" and not jump then
    page.next = require("resume").after_shortage(sets, window, found)
  elseif found.stop == "end" and given.FOLLOW and not has_more then
    -- A follower goes on near the end of its window, so that little of what has failed is examined again.
    local reached = found.reached
    if is_counting or finder.listed then
      reached = require("walk").first(sets, window.span, -travel)
    end
    page.next = reached and require("resume").tie_start(window, entries[#entries], reached)
  end
  if is_counting and given.DISJOINT then
    local behind = info.copies(found, 1, from)
    page.info = info.exact(request, info.copies(found, 1, #found), behind, info.copies(found, from + 1, to))
  elseif is_counting then
    page.info = info.exact(request, #found, from, to - from)
  elseif given.WITHINFO then
    page.info = rough_info(finder, window, found, from, entries[1])
  end
  return page
end

return filtered
