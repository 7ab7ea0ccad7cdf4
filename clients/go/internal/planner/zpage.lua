-- Generated from lua/src by `make lua`. Do not edit.
--
-- zpage: exact cursor paging of sorted sets, for servers that load no modules. MIT licence.
--
--   EVALSHA sha numkeys key [key ...] [option ...]
--
-- With one key it is ZPAGE, and with several ZMPAGE.

local parts = {}
local limits, order, base64, cursor, number, options, request, host, seek, plain, page, reply

-- All of a script runs at every call, so these parts are run only once they are needed.
local function load(_, part_name)
if part_name == "around" then
-- The entries around a member that pass the filters. Each side is searched only as far as the page needs, so
-- the budget may be far smaller than the range.

local filter = parts.filter
local around = { gather = nil, }

-- Searches `span` on from the last of `entries`, until they are `wanted`, and says why it stopped.
local function go_back(finder, span, back, entries, wanted)
  if #entries >= wanted then
    return "full"
  end
  local more = filter.find(finder, order.after(span, entries[#entries], back), back, wanted - #entries)
  for _, entry in ipairs(more) do
    entries[#entries + 1] = entry
  end
  return more.stop
end

-- The page, and the entry after it if the budget reaches that.
function around.gather(finder, window, member, count)
  local span = window.span
  local travel = window.travel
  local centre = { score = finder.sets[1] and host.score(finder.sets[1], member), member = member }
  if not centre.score then
    return { stop = "end", examined = 0 }
  end
  local only = order.past(span, { score = centre.score, member = member, side = travel }, -travel)
  only = order.past(only, { score = centre.score, member = member, side = -travel }, travel)
  -- These go from the member backwards.
  local before = filter.find(finder, only, travel, 1)
  if not before[1] then
    return before
  end
  local back_stop = go_back(finder, span, -travel, before, 1 + math.floor((count - 1) / 2))
  if back_stop == "budget" then
    return { stop = back_stop, examined = 0 }
  end
  local after = filter.find(finder, order.after(span, centre, travel), travel, count + 1 - #before)
  if after.stop == "end" and back_stop == "full" then
    back_stop = go_back(finder, span, -travel, before, count - #after)
  end
  local found = { stop = back_stop == "budget" and back_stop or after.stop, examined = 0 }
  for index = 1, #before + #after do
    found[index] = before[#before + 1 - index] or after[index - #before]
  end
  return found
end

parts.around = around
end

if part_name == "budget" then
-- The one budget of a call: entries examined, bytes filtered and bytes held.

local work = parts.stopwatch.work
local budget = { examine = nil, refund = nil, restart_filters = nil, filter = nil, is_out_of_filtered_bytes = nil, hold = nil, room = nil, }

local examined = 0
local filtered_bytes = 0
local held_bytes = 0

-- Charges for examining an entry, unless that would take the call past `most` entries.
function budget.examine(cost, most, may_overrun)
  if examined + cost > most and (examined > 0 or not may_overrun) then
    return false
  end
  examined = examined + cost
  return true
end

-- Takes back the charge for entries that were paid for and not examined.
function budget.refund(cost)
  examined = math.max(examined - cost, 0)
end

-- Lets the filters make another search, with all of their budget.
function budget.restart_filters()
  examined = 0
  filtered_bytes = 0
end

-- Charges for bytes that filters go through.
function budget.filter(bytes)
  filtered_bytes = filtered_bytes + bytes
  work(1, bytes)
end

function budget.is_out_of_filtered_bytes()
  return filtered_bytes > limits.MAX_FILTERED_BYTES
end

-- Charges for memory that the call keeps until it replies.
function budget.hold(bytes)
  held_bytes = limits.check("the memory for this page", held_bytes + bytes, "max-page-bytes", limits.MAX_PAGE_BYTES)
end

-- How many more bytes may be held.
function budget.room()
  return limits.MAX_PAGE_BYTES - held_bytes
end

parts.budget = budget
end

if part_name == "chain" then
-- Tells the entries that pass the filters from those that fail. The cheap filters go first.

local budget = parts.budget
local chain = { bind = nil, screen = nil, passes = nil, }

-- Refuses filters that the caller may not use, whatever the range holds.
function chain.bind(request)
  local given = request.given
  local member_sets = {}
  local conditions = {}
  for index, membership in ipairs(given.memberships or {}) do
    member_sets[index] = parts.member_set.bind(membership.is_in and "IN" or "NOTIN", membership)
  end
  for index, condition in ipairs(given.conditions or {}) do
    conditions[index] = {
      condition = condition,
      lookup = parts.lookup.bind("WHERE", condition.pattern),
      member_set = condition.membership and parts.member_set.bind("WHERE", condition.membership),
    }
  end
  local is_distinct = given.DISTINCT ~= nil
  return {
    prefix = given.PREFIX,
    glob = request.glob,
    member_sets = member_sets,
    conditions = conditions,
    is_distinct = is_distinct,
  }
end

-- Which members of a batch pass the filters that need no more than the member and one command.
function chain.screen(self, batch, met)
  local members = {}
  local prefix = self.prefix
  local glob = self.glob
  for _, entry in ipairs(batch) do
    local member = entry.member
    budget.filter(#member * (1 + #self.member_sets + #self.conditions))
    if (not prefix or member:sub(1, #prefix) == prefix) and (not glob or glob.matches(member)) then
      members[#members + 1] = member
    end
  end
  for _, member_set in ipairs(self.member_sets) do
    local verdicts = member_set == met and members or parts.member_set.test(member_set, members)
    local kept = {}
    for index, member in ipairs(members) do
      kept[#kept + 1] = verdicts[index] and member or nil
    end
    members = kept
  end
  local is_kept = {}
  for _, member in ipairs(members) do
    is_kept[member] = true
  end
  return is_kept
end

-- `DISTINCT`. It looks at the whole range and not at the walk so far, so it needs no memory of pages.
local function is_first(entry, sets, earlier)
  for _, set in ipairs(sets) do
    local score = host.score(set, entry.member)
    if score and order.contains(earlier, { score = score, member = entry.member }) then
      return false
    end
  end
  return true
end

-- Whether an entry that got through the screen passes the other filters too.
function chain.passes(self, entry, sets, range, display)
  if self.is_distinct then
    entry.copies = 1
    budget.filter(#entry.member * #sets)
    if not is_first(entry, sets, order.after(range, entry, -display)) then
      return false
    end
  end
  for _, bound in ipairs(self.conditions) do
    local value = bound.lookup.read(entry.member)
    local member_set = bound.member_set
    local holds
    budget.filter(#(value or ""))
    if not member_set then
      holds = bound.condition.holds(value)
    elseif value then
      holds = parts.member_set.test(member_set, { value })[1]
    else
      holds = not member_set.is_in
    end
    if not holds then
      return false
    end
  end
  return true
end

parts.chain = chain
end

if part_name == "details" then
-- Items that hold more than `ZRANGE` gives, with the values of `GET`. A nil would end an array, so it is
-- false here.

local budget = parts.budget
local stopwatch = parts.stopwatch
local details = { rows = nil, }

-- JSON takes at most 6 bytes for a byte and Base64 a third more, and the rest of a cursor is short.
local MOST_BYTES_PER_BYTE = 8
local LEAST_OVERHEAD = 48
local MOST_OVERHEAD = 200

-- Charges for the entries' cursors from their sizes. Encoding is slow, so a refusal must come before it.
local function reserve_cursors(entries)
  local total = 0
  local longest = 0
  for _, entry in ipairs(entries) do
    total = total + #entry.member
    longest = math.max(longest, #entry.member)
  end
  cursor.check_size(longest * 4 / 3)
  budget.hold(total * 4 / 3 + #entries * LEAST_OVERHEAD)
  if
    total * MOST_BYTES_PER_BYTE > budget.room()
    or longest * MOST_BYTES_PER_BYTE + MOST_OVERHEAD > limits.MAX_CURSOR_BYTES
  then
    for _, entry in ipairs(entries) do
      local size = parts.json.member_size(entry.member)
      cursor.check_size(size * 4 / 3)
      budget.hold((size - #entry.member) * 4 / 3)
    end
  end
end

-- The names of the keys that hold an entry, in the call's order.
local function holder_names(entry, keys)
  local indexes = entry.holders or { entry.holder }
  local names = {}
  table.sort(indexes)
  for at, index in ipairs(indexes) do
    names[at] = keys[index]
    budget.hold(#keys[index])
  end
  return names
end

-- Ends a page whose time has run out with the entry at `index`, and returns its items.
local function shorten(page, items, index, is_backward)
  local kept = {}
  for at = is_backward and index or 1, is_backward and #page.entries or index do
    kept[#kept + 1] = items[at]
  end
  page.next = page.entries[index]
  page[is_backward and "first" or "last"] = page.next
  if page.info then
    page.info[is_backward and "has_prev" or "has_next"] = true
  end
  return kept
end

-- An array for each entry.
function details.rows(page, request, lookups)
  local given = request.given
  local items = {}
  if given.WITHCURSORS then
    reserve_cursors(page.entries)
  end
  for step = 1, #page.entries do
    -- They are made in the order of travel, so that the page can end with any.
    local index = given.BEFORE and #page.entries + 1 - step or step
    local entry = page.entries[index]
    local row = { entry.member }
    row[#row + 1] = given.WITHSCORES and entry.text
    row[#row + 1] = page.ranks and page.ranks[index]
    row[#row + 1] = given.WITHCURSORS and cursor.encode(entry, request.display, page.pin)
    row[#row + 1] = given.WITHKEYS and holder_names(entry, request.keys)
    for _, lookup in ipairs(lookups) do
      local value = lookup.read(entry.member)
      budget.hold(#(value or ""))
      stopwatch.work(8, #(value or ""))
      row[#row + 1] = value
    end
    items[index] = row
    stopwatch.work(1, #entry.member)
    if stopwatch.is_over() and step < #page.entries then
      if not page.may_be_short then
        stopwatch.refuse()
      end
      items = shorten(page, items, index, given.BEFORE)
      break
    end
  end
  for _, lookup in ipairs(lookups) do
    lookup.confirm()
  end
  return items
end

parts.details = details
end

if part_name == "due" then
-- `DUE` and `LAG`.

-- Both in microseconds.

local due = { parse = nil, latest = nil, }

function due.parse(given)
  if not given.DUE then
    parts.error.syntax("LAG needs DUE")
  end
  local unit = ({ S = 1e6, MS = 1e3, US = 1 })[given.DUE:upper()]
    or parts.error.syntax("DUE takes S, MS or US, got %s", given.DUE)
  return { unit = unit, lag = given.LAG and number.integer("LAG", given.LAG) * 1e3 or 0 }
end

-- The highest score that is due.
function due.latest(self)
  local time = host.call("DUE", "TIME")
  return (time[1] * 1e6 + time[2] - self.lag) / self.unit
end

parts.due = due
end

if part_name == "error" then
-- The errors that need more than a fixed text. Each is raised as the line that the client gets.

local errors = {}

-- A user's bytes, short and in printable ASCII.
function errors.quoted(bytes)
  local named = { ["\t"] = "\\t", ["\r"] = "\\r", ["\n"] = "\\n", ["'"] = "\\'", ['"'] = '\\"', ["\\"] = "\\\\" }
  local shown = bytes:sub(1, 32):gsub("[%c'\"\\\128-\255]", function(char)
    return named[char] or string.format("\\x%02x", char:byte())
  end)
  return "'" .. shown .. (#bytes > 32 and "...'" or "'")
end

-- Raises `text`, with `got` quoted in place of its `%s`.
function errors.raise(text, got)
  error(got and text:format(errors.quoted(got)) or text, 0)
end

function errors.syntax(cause, got)
  errors.raise("ERR syntax error, " .. cause, got)
end

function errors.unknown_option(arg)
  local advice = ({
    BYSCORE = "use MIN and MAX to bound the scores",
    BYLEX = "equal scores already come in byte order, and PREFIX narrows them",
    LIMIT = "use COUNT for the page size, and CURSOR or OFFSET for its start",
    AFTER = "use CURSOR",
    DESC = "use REV",
    WITHSCORE = "use WITHSCORES",
    FILTER = "use MATCH, PREFIX, IN, NOTIN, AMONG, EXCEPT or WHERE",
    NOT = "use NOTIN, as one word",
    AND = "all filters must hold, so just give the next one",
    BLOCK = "a script cannot wait, so call again with FOLLOW",
  })[arg:upper()]
  if advice then
    errors.syntax(arg:upper() .. " is not an option: " .. advice)
  elseif arg:sub(1, 3) == "eyJ" or order.parse_score((arg:gsub("^%(", ""))) then
    errors.syntax("%s is not an option: a score goes after MIN or MAX, a cursor after CURSOR", arg)
  end
  errors.syntax("unknown option %s", arg)
end

function errors.over_max_scan(option, max_scan)
  errors.raise(
    ("ERR %s needs more than MAXSCAN (%d) allows, raise that or page with a cursor"):format(option, max_scan)
  )
end

-- Why the server refused a script's command. Each version has its own words.
function errors.kind(text)
  -- In fakeredis an error's text is a Python object.
  text = tostring(text)
  for kind, signs in pairs({
    type = { "WRONGTYPE" },
    denied = { "NOPERM", "ACL failure", "user executing the script" },
    missing = { "nknown Redis command", "nknown command" },
    slot = { "non local key", "same slot", "during rehashing", "CROSSSLOT", "TRYAGAIN" },
    undeclared = { "accessing undeclared key" },
  }) do
    for _, sign in ipairs(signs) do
      if text:find(sign, 1, true) then
        return kind
      end
    end
  end
end

-- Raises what the module would, for a command that `option` needed and the server refused.
function errors.refused(option, command, text)
  errors.raise(({
    type = "WRONGTYPE Operation against a key holding the wrong kind of value",
    denied = ("NOPERM %s is denied, this user may not run %s on a key that it names"):format(option, command),
    missing = ("ERR zpage needs the %s command, which is renamed or disabled on this server"):format(command),
    slot = "TRYAGAIN the slot is migrating, and a key may be on the other node",
    undeclared = ("ERR %s reads a key that this server wants declared, list it in KEYS and give PAGED"):format(option),
  })[errors.kind(text)] or ("ERR zpage called %s and got no usable reply"):format(command))
end

parts.error = errors
end

if part_name == "filter" then
-- Filters and their budget, as a layer round the walk. The call either walks the range, or takes a
-- shortcut: it looks up the members of an `IN` key or an `AMONG` that the budget covers.

-- The entries that have passed, in the order of travel.

local budget = parts.budget
local stopwatch = parts.stopwatch
local chain = parts.chain
local walk = parts.walk
local filter = { new = nil, plan = nil, is_complete = nil, find = nil, }

local LARGEST_BATCH = 256
local BATCH_BYTES = 262144

function filter.new(bound, sets, range, request)
  stopwatch.extend()
  local self = { chain = bound, sets = sets, range = range, request = request }
  for index, member_set in ipairs(bound.member_sets) do
    local cost = member_set.len * #request.keys
    if member_set.is_in and cost <= (self.shortcut and self.shortcut.cost or request.max_scan) then
      self.shortcut = { member_set = index, cost = cost }
    end
  end
  return self
end

-- Adds to `listed` the entries of the range that have these members.
local function look_up(self, members)
  local found = {}
  local score_text = parts.score.text
  for _, set in ipairs(members[1] and self.sets or {}) do
    stopwatch.check(#members, 0)
    for index, stored in ipairs(host.call_with("ZPAGE", "ZMSCORE", set.key, members)) do
      if stored then
        local score = order.stored_score(stored)
        local text = score_text(stored)
        local by_score = found[index] or {}
        local entry = by_score[score] or { score = score, member = members[index], text = text, copies = 0 }
        found[index] = by_score
        by_score[score] = entry
        entry.copies = entry.copies + 1
        if set.index then
          entry.holders = entry.holders or {}
          entry.holders[entry.copies] = set.index
        end
        if entry.copies == 1 and order.contains(self.range, entry) then
          budget.hold(#entry.member)
          self.listed[#self.listed + 1] = entry
        end
      end
    end
  end
end

local function take_shortcut(self)
  local member_set = self.chain.member_sets[self.shortcut.member_set]
  local is_seen = {}
  self.shortcut = nil
  self.listed = {}
  self.listed_from = member_set
  for members in parts.member_set.members(member_set) do
    local fresh = {}
    for _, member in ipairs(members) do
      fresh[#fresh + 1] = not is_seen[member] and member or nil
      is_seen[member] = true
      -- A small set comes whole, however few are asked for.
      if #fresh == LARGEST_BATCH then
        look_up(self, fresh)
        fresh = {}
      end
    end
    look_up(self, fresh)
  end
  table.sort(self.listed, function(a, b)
    return order.compare(a, b) < 0
  end)
end

-- Takes the shortcut at once unless a walk should find `wanted` entries sooner. If the members do not
-- lie evenly, the walk is given up once it has cost as much.
function filter.plan(self, wanted)
  local cost = self.shortcut and self.shortcut.cost
  if
    cost
    and wanted * seek.count(self.sets, order.ALL) * #self.request.keys >= cost * cost
    and seek.count(self.sets, self.range) >= cost
  then
    take_shortcut(self)
  end
end

-- Whether the budget is sure to be enough for anything that is asked of the range.
function filter.is_complete(self)
  if self.shortcut or self.listed then
    return true
  end
  local copies = seek.count(self.sets, self.range)
  local max_scan = self.request.max_scan
  local keys = #self.request.keys
  if not self.chain.is_distinct or copies > max_scan or copies * keys <= max_scan then
    return copies <= max_scan
  end
  -- Only reading them tells how many entries the keys share.
  return not walk.first(self.sets, self.range, 1, math.floor(max_scan / keys))
end

local function start(self, span, travel, expected)
  local listed = self.listed
  if not listed then
    return (walk.start(self.sets, { span = span, travel = travel }, expected))
  end
  local at = travel > 0 and 0 or #listed + 1
  return function()
    repeat
      at = at + travel
    until not listed[at] or order.contains(span, listed[at])
    return listed[at]
  end
end

local function cost_of(self, entry)
  -- The shortcut's entries are paid for as a whole.
  return self.listed and 0 or self.chain.is_distinct and #self.request.keys or entry.copies
end

-- Whether the budget allows examining `entry`, which it then pays for.
local function pay(self, entry)
  local shortcut = self.shortcut
  -- A walk yields to the shortcut once it has cost as much.
  return self.listed ~= nil
    or budget.examine(cost_of(self, entry), shortcut and shortcut.cost or self.request.max_scan, not shortcut)
end

-- The first entries of `span` that pass: `wanted` of them, or fewer and the reason.
function filter.find(self, span, travel, wanted)
  local source = start(self, span, travel, wanted)
  local found = { stop = "budget", examined = 0 }
  local ahead = source()
  while ahead do
    -- About as many as the missing entries will take, if they pass at the rate so far.
    local size = math.min((wanted - #found) * (found.examined + 1) / (#found + 1) + 4, LARGEST_BATCH)
    local batch = {}
    local bytes = 0
    while ahead and #batch < size and bytes < BATCH_BYTES and pay(self, ahead) do
      batch[#batch + 1] = ahead
      bytes = bytes + #ahead.member
      size = stopwatch.work(ahead.copies, #ahead.member) and 0 or size
      ahead = source()
    end
    local is_kept = chain.screen(self.chain, batch, self.listed_from)
    for index, entry in ipairs(batch) do
      if found.reached and (budget.is_out_of_filtered_bytes() or stopwatch.work(0, 0)) then
        return found
      end
      found.first = found.first or entry
      found.reached = entry
      found.examined = found.examined + 1
      if is_kept[entry.member] and chain.passes(self.chain, entry, self.sets, self.range, self.request.display) then
        budget.hold(#entry.member)
        found[#found + 1] = entry
        if #found == wanted then
          for unexamined = index + 1, #batch do
            budget.refund(cost_of(self, batch[unexamined]))
          end
          found.stop = "full"
          return found
        end
      end
    end
    if not batch[1] then
      if not self.shortcut then
        return found
      end
      take_shortcut(self)
      source = start(self, order.after(span, found.reached, travel), travel, wanted)
      ahead = source()
    end
  end
  found.stop = "end"
  return found
end

parts.filter = filter
end

if part_name == "filtered" then
-- A page with filters. It gathers as many passing entries as its options need, and takes the page out of
-- those.

local filter = parts.filter
local info = parts.info
local filtered = { page = nil, }

-- Passing entries in the order of travel: all of `whole`, or else the page and the one after it.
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
  return parts.around.gather(finder, window, member, request.count)
end

-- Refuses an option that cannot do with a short page, and names what ran out.
local function refuse(option, max_scan)
  if parts.stopwatch.work(0, 0) then
    parts.stopwatch.refuse()
  elseif parts.budget.is_out_of_filtered_bytes() then
    local text = "ERR %s needs more than any MAXSCAN allows, as filters stop after %d bytes"
    error(text:format(option, limits.MAX_FILTERED_BYTES), 0)
  end
  parts.error.over_max_scan(option, max_scan)
end

-- The info of a call that has not examined its whole range. `from` of what was found lie before the page.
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

-- How many of `entries` come before the page and up to its end, and whether the window has more.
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
    page.next = parts.resume.after_shortage(sets, window, found)
  elseif found.stop == "end" and given.FOLLOW and not has_more then
    -- A follower goes on near the end of its window, so that little of what has failed is examined again.
    local reached = found.reached
    if is_counting or finder.listed then
      reached = parts.walk.first(sets, window.span, -travel)
    end
    page.next = reached and parts.resume.tie_start(window, entries[#entries], reached)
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

parts.filtered = filtered
end

if part_name == "gap" then
-- Positions that name no entry.
--
-- The empty member is the lowest of a tie, so a cursor that holds it stands between two scores. Inside a tie
-- there is only a prefix of a member to stand on.

local gap = { before_tie = nil, after_tie = nil, within_tie = nil, }

-- The lowest score above `score`. There is none above infinity.
local function next_up(score)
  if score - score ~= 0 then
    return score < 0 and -1.7976931348623157e308 or nil
  end
  -- This step is more than half the way to the next number, or exactly half, which may round back.
  local step = math.max(math.abs(score) * 2 ^ -53, 5e-324)
  return score + step > score and score + step or score + 2 * step
end

-- Where a walk stands before it meets the tie at `score`. Going up, that is past the tie's empty member.
function gap.before_tie(score, travel)
  local at = travel > 0 and score or next_up(score)
  return at and { score = at, member = "" }
end

-- Where a walk stands when it has passed the tie at `score`, and has yet to meet `following`.
function gap.after_tie(score, following, travel)
  local position = gap.before_tie(score, -travel)
  return position and order.compare(position, following) * travel < 0 and position or nil
end

-- The shortest prefix that lies between two entries of one tie.
function gap.within_tie(a, b)
  local high = order.compare(a, b) > 0 and a or b
  local len = 1
  while len < #high.member and a.member:byte(len) == b.member:byte(len) do
    len = len + 1
  end
  return { score = high.score, member = high.member:sub(1, len) }
end

parts.gap = gap
end

if part_name == "glob" then
-- The globs of `ZSCAN`. What lies between two stars has a fixed length, so the leftmost place for it is
-- always good, and no glob can make the search backtrack.

local budget = parts.budget
local glob = { parse = nil, }

-- The server can kill a script only between two calls of Lua's matcher, so none may take many more steps.
local STEPS_PER_SEARCH = 4096

-- Lua 5.1 cannot have the byte 0 in a pattern, and Lua 5.4 has no name for it. So it is written as all but
-- the other bytes.
local ZERO = "[^\1-\255]"
local NOTHING = "[^%c\1-\255]"

local function literal(code)
  local char = string.char(code)
  return code == 0 and ZERO or char:find("%w") and char or "%" .. char
end

-- The Lua pattern for the class whose `[` is just before `at`, and where the glob goes on.
local function class(text, at)
  local is_negated = text:sub(at, at) == "^"
  local is_listed = {}
  local listed = {}
  at = at + (is_negated and 1 or 0)
  while at <= #text and text:sub(at, at) ~= "]" do
    local from, second, third = text:byte(at, at + 2)
    local to = from
    local width = 1
    if from == 92 and second then
      from = second
      to = second
      width = 2
    elseif second == 45 and third then
      to = math.max(from, third)
      from = math.min(from, third)
      width = 3
    end
    for code = from, to do
      is_listed[code] = true
    end
    at = at + width
  end
  local has_zero = is_listed[0] == true
  for code = 1, 255 do
    if (is_listed[code] == true) ~= has_zero then
      listed[#listed + 1] = literal(code)
    end
  end
  is_negated = is_negated ~= has_zero
  if #listed == 0 then
    return is_negated and "." or NOTHING, at + 1
  end
  return (is_negated and "[^" or "[") .. table.concat(listed) .. "]", at + 1
end

-- Where the leftmost match of a run ends, if there is one after the first `passed` bytes.
local function find_run(subject, run, passed)
  local starts = math.ceil(STEPS_PER_SEARCH / #run.pattern)
  for from = passed, #subject - run.len, starts do
    local window = subject:sub(from + 1, from + starts + run.len - 1)
    budget.filter((#window - run.len + 1) * #run.pattern / 2)
    local _, last = window:find(run.pattern)
    if last then
      return from + last
    end
  end
end

-- Any bytes within the limit are a glob, as they are for the server.
function glob.parse(text)
  local most = limits.MAX_PATTERN_BYTES
  if #text > most then
    parts.error.syntax(("a MATCH pattern can have at most %d bytes"):format(most))
  end
  local first
  local runs = {}
  local steps = {}
  local at = 1
  while at <= #text do
    local char = text:sub(at, at)
    at = at + 1
    if char == "*" then
      if not first then
        first = { pattern = "^" .. table.concat(steps), len = #steps }
      elseif #steps > 0 then
        runs[#runs + 1] = { pattern = table.concat(steps), len = #steps }
      end
      steps = {}
    elseif char == "[" then
      steps[#steps + 1], at = class(text, at)
    elseif char == "\\" and at <= #text then
      steps[#steps + 1] = literal(text:byte(at))
      at = at + 1
    else
      steps[#steps + 1] = char == "?" and "." or literal(char:byte())
    end
  end
  local last = "^" .. table.concat(steps) .. "$"

  local function matches(subject)
    budget.filter(#subject)
    if not first then
      return subject:find(last) ~= nil
    end
    local passed = subject:find(first.pattern) and first.len
    for _, run in ipairs(runs) do
      passed = passed and find_run(subject, run, passed)
    end
    local from = #subject - #steps
    return passed ~= nil and from >= passed and subject:find(last, from + 1) ~= nil
  end
  return { matches = matches }
end

parts.glob = glob
end

if part_name == "info" then
-- Where a page or an entry stands among the rest.

-- A page's place in its range.

local info = { exact = nil, copies = nil, skip_to_centre = nil, centre = nil, ranks = nil, }

-- For a page that has `covered` of `total` entries, and came after `behind` in the order of travel.
function info.exact(request, total, behind, covered)
  behind = math.min(behind, total)
  -- Lua 5.4 would reply with a float unless it is made an integer.
  local offset = math.floor(request.given.BEFORE and total - behind - covered or behind)
  return { total = total, offset = offset, has_prev = offset > 0, has_next = offset + covered < total }
end

-- The entries from `from` to `to`, each counted once for every key that holds it.
function info.copies(entries, from, to)
  local copies = 0
  for index = from, to do
    copies = copies + entries[index].copies
  end
  return copies
end

-- What a full page of `count` must skip of `total` entries, to have the one at `index` in its middle or
-- as near it as can be.
function info.skip_to_centre(index, count, total)
  return math.max(math.min(index - math.floor((count - 1) / 2), total - count), 0)
end

-- Puts `member` in the middle of the page, or empties the window if it is not there.
function info.centre(sets, window, member, count)
  local span = window.span
  local travel = window.travel
  local entry = { score = sets[1] and host.score(sets[1], member), member = member }
  if entry.score and order.contains(span, entry) then
    local index = seek.count(sets, order.after(span, entry, -travel))
    window.skip = info.skip_to_centre(index, count, seek.count(sets, span))
  else
    window.span = { span[travel], [-1] = span[travel] }
  end
end

-- For each of `entries`, how many entries of the whole set have an earlier score.
function info.ranks(set, entries, display, has_gaps)
  local ranks = {}
  local ties = 0
  local rank = 0
  local tie_start = 0
  for index, entry in ipairs(entries) do
    if index == 1 or entry.score ~= entries[index - 1].score then
      -- The page may start inside its first tie. From the second on, ties follow each other whole.
      ties = ties + 1
      rank = (has_gaps or ties <= 2) and seek.index(set, { score = entry.score, side = -display }, display)
        or rank + index - tie_start
      tie_start = index
    end
    ranks[index] = rank
  end
  return ranks
end

parts.info = info
end

if part_name == "json" then
-- JSON as the module writes it, for what is not a plain integer or plain ASCII. `cjson` keeps only 14
-- digits of a number, and does not check UTF-8.

local json = { score = nil, is_utf8 = nil, escape = nil, member_size = nil, }

-- The fewest digits that read back to the same bits.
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
    if order.parse_score(text) == score then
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

function json.escape(text)
  local named =
    { ['"'] = '\\"', ["\\"] = "\\\\", ["\b"] = "\\b", ["\f"] = "\\f", ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }
  return (
    text:gsub('[%c"\\]', function(char)
      return named[char] or char:byte() < 32 and ("\\u%04x"):format(char:byte())
    end)
  )
end

-- The bytes that a member takes in a cursor's object.
function json.member_size(member)
  return json.is_utf8(member) and #json.escape(member) or #member * 4 / 3
end

parts.json = json
end

if part_name == "lookup" then
-- Reads the value that a pattern names for a member, for `GET` and `WHERE`. The server applies the
-- caller's ACL to each read.

local slot = parts.slot
local lookup = { bind = nil, }

local MOST_UNCONFIRMED = 256
-- A caller is often allowed only one of two commands that read the same value.
local SUBSTITUTES = { MGET = "GET", ZSCORE = "ZMSCORE" }

-- The kind of error, if `reply` is one.
local function fault(reply)
  return type(reply) == "table" and reply.err and (parts.error.kind(reply.err) or "other") or nil
end

-- The command that reads the `key` of a pattern `key->*`, if it is a hash or a sorted set. To a caller who
-- may not learn its type, it is neither.
local function command_for_shared_key(option, key)
  local reply = redis.pcall("TYPE", key)
  if fault(reply) == "denied" then
    return nil
  elseif reply.err then
    parts.error.refused(option, "TYPE", reply.err)
  elseif reply.ok == "none" then
    slot.confirm_absent(option, { key })
  end
  return ({ hash = "HGET", zset = "ZSCORE" })[reply.ok]
end

-- Refuses a pattern that could not be read safely, whatever the page turns out to hold.
function lookup.bind(option, pattern)
  local shared = pattern.shared_key
  local command = shared and not slot.is_foreign(shared) and command_for_shared_key(option, shared)
  shared = command and shared or nil
  -- Without a whole tag in the prefix, this key is all but sure to have another slot.
  if not shared and slot.is_foreign(pattern.prefix .. "*") then
    parts.error.raise(
      "ERR " .. option .. " pattern may leave the key's slot, %s needs the key's hash tag before its *",
      pattern.text
    )
  end
  command = command or pattern.field and "HGET" or "MGET"
  local absent = {}

  local function confirm()
    slot.confirm_absent(option, absent)
    absent = {}
  end

  local function read(member)
    local key = shared or pattern.prefix .. member .. pattern.suffix
    local reply
    if shared or pattern.field then
      reply = redis.pcall(command, key, pattern.field or member)
    else
      reply = redis.pcall(command, key)
    end
    local kind = fault(reply)
    if SUBSTITUTES[command] and (kind == "denied" or kind == "missing") then
      command = SUBSTITUTES[command]
      return read(member)
    elseif kind and kind ~= "type" then
      parts.error.refused(option, command, reply.err)
    end
    local value = not kind and reply
    if type(value) == "table" then
      value = value[1] or false
    end
    if type(value) == "number" then
      value = parts.score.text(value)
    elseif not value and not shared then
      absent[#absent + 1] = key
      if #absent == MOST_UNCONFIRMED or #key > 1024 then
        confirm()
      end
    end
    return value
  end
  return { read = read, confirm = confirm }
end

parts.lookup = lookup
end

if part_name == "member_set" then
-- The members that a filter tests for: those of a set, of a sorted set, or of a list in the call.

local slot = parts.slot
local member_set = { bind = nil, test = nil, members = nil, }

local STEP_MEMBERS = 128
local MOST_LISTED_BYTES = 8388608

-- Refuses a key that the caller may not read, before anything of it can show.
function member_set.bind(option, membership)
  local key = membership.key
  if not key then
    local list = membership.list
    local is_listed = membership.is_listed
    return { list = list, is_listed = is_listed, is_in = membership.is_in, option = option, len = #list }
  elseif slot.is_foreign(key) then
    error("CROSSSLOT Keys in request don't hash to the same slot, see the key of " .. option, 0)
  end
  -- `TYPE` is allowed to a user who may only write the key.
  local is_sorted = host.call(option, "TYPE", key).ok == "zset"
  local vetted = redis.pcall(is_sorted and "ZMSCORE" or "SMISMEMBER", key, "")
  if vetted.err then
    parts.error.refused(option, "SMISMEMBER or ZMSCORE", vetted.err)
  end
  local len = host.call(option, is_sorted and "ZCARD" or "SCARD", key)
  slot.confirm_absent(option, { len == 0 and key or nil })
  return { key = key, is_in = membership.is_in, option = option, len = len, is_sorted = is_sorted }
end

-- For each candidate, whether the filter holds.
function member_set.test(self, candidates)
  local verdicts = {}
  local is_listed = self.is_listed
  if self.key and self.len > 0 and candidates[1] then
    verdicts = host.call_with(self.option, self.is_sorted and "ZMSCORE" or "SMISMEMBER", self.key, candidates)
  end
  for index, candidate in ipairs(candidates) do
    -- A score can come as the number 0, which for a set would mean that the member is absent.
    local reply = verdicts[index]
    local is_member = is_listed and is_listed[candidate] or reply and (self.is_sorted or reply == 1)
    verdicts[index] = (is_member or false) == self.is_in
  end
  return verdicts
end

-- Gives a set's members by `SSCAN`, which holds only a few at a time. But that steps through every empty
-- bucket of a set that has shrunk, so it yields to `SMEMBERS` if it meets few members and they are short.
local function scan_set(self)
  local position = "0"
  local steps = 0
  local seen = 0
  local longest = 0
  local may_list = true
  return function()
    if not position then
      return nil
    end
    local is_sparse = seen > 0 and seen < steps * STEP_MEMBERS / 4
    if may_list and (self.len <= STEP_MEMBERS or is_sparse and longest * self.len <= MOST_LISTED_BYTES) then
      local members = redis.pcall("SMEMBERS", self.key)
      if not members.err then
        position = nil
        return members
      end
      may_list = false
    end
    local reply = host.call(self.option, "SSCAN", self.key, position, "COUNT", tostring(STEP_MEMBERS))
    position = reply[1] ~= "0" and reply[1] or nil
    steps = steps + 1
    seen = seen + #reply[2]
    for _, member in ipairs(reply[2]) do
      longest = math.max(longest, #member)
    end
    return reply[2]
  end
end

-- Its members, a few at a time and perhaps twice.
function member_set.members(self)
  if self.key and not self.is_sorted then
    return scan_set(self)
  end
  local listed = 0
  return function()
    local from = listed
    listed = listed + STEP_MEMBERS
    if self.list then
      return from == 0 and self.list or nil
    end
    return from < self.len and host.list({ key = self.key }, from, STEP_MEMBERS, 1, false) or nil
  end
end

parts.member_set = member_set
end

if part_name == "merge" then
-- Several walks as one. An entry that they share comes once, with the number of its copies.

local budget = parts.budget
local compare = order.compare
local merge = { start = nil, }

function merge.start(streams, travel)
  -- The inputs whose head is the next entry, and a heap of the others. Sets that hold the same entries
  -- stay in front together, and never pay for the heap.
  local front = {}
  local behind = {}

  local function push(input)
    local at = #behind + 1
    while at > 1 do
      local parent = (at - at % 2) / 2
      if compare(behind[parent].head, input.head) * travel <= 0 then
        break
      end
      behind[at] = behind[parent]
      at = parent
    end
    behind[at] = input
  end

  local function pop()
    local top = behind[1]
    local last = table.remove(behind)
    local at = 1
    while behind[at * 2] do
      local child = at * 2
      if behind[child + 1] and compare(behind[child + 1].head, behind[child].head) * travel < 0 then
        child = child + 1
      end
      if compare(last.head, behind[child].head) * travel <= 0 then
        break
      end
      behind[at] = behind[child]
      at = child
    end
    behind[at] = top ~= last and last or nil
    return top
  end

  local function admit(input)
    local lead = front[1] and compare(input.head, front[1].head) * travel or 0
    if lead > 0 then
      return push(input)
    end
    while lead < 0 and front[1] do
      push(table.remove(front))
    end
    front[#front + 1] = input
  end

  local passed = {}
  for index, stream in ipairs(streams) do
    passed[index] = { stream = stream, longest = 0 }
  end
  return function()
    front = {}
    for _, input in ipairs(passed) do
      input.head = input.stream()
      if input.head then
        if #input.head.member > input.longest then
          budget.hold(#input.head.member - input.longest)
          input.longest = #input.head.member
        end
        admit(input)
      end
    end
    while behind[1] and (not front[1] or compare(behind[1].head, front[1].head) * travel <= 0) do
      admit(pop())
    end
    passed = front
    local entry = front[1] and front[1].head
    if entry then
      entry.copies = #front
      if entry.holder and front[2] then
        entry.holders = {}
        for index, input in ipairs(front) do
          entry.holders[index] = input.head.holder
        end
      end
    end
    return entry
  end
end

parts.merge = merge
end

if part_name == "pattern" then
-- A pattern of `GET` or `WHERE`: which key, and which field of it, holds a member's value.
--
-- It is split once, before any member is known, so a member's bytes never act as its syntax.

local pattern = { parse = nil, }

function pattern.parse(option, text)
  local star = text:find("*", 1, true)
  local most = limits.MAX_PATTERN_BYTES
  if #text > most then
    parts.error.syntax(("a %s pattern can have at most %d bytes"):format(option, most))
  elseif not star then
    parts.error.syntax("the " .. option .. " pattern %s has no * to stand for the member", text)
  end
  local prefix = text:sub(1, star - 1)
  local rest = text:sub(star + 1)
  -- As in `SORT`, an arrow with nothing after it is part of the key.
  local suffix, field = rest:match("^(.-)%->(.+)$")
  local shared_key = rest == "" and prefix:match("^(.*)%->$") or nil
  return { text = text, prefix = prefix, suffix = suffix or rest, field = field, shared_key = shared_key }
end

parts.pattern = pattern
end

if part_name == "range" then
-- The entries that a walk may return, wherever it stands.

local range = { new = nil, }

-- The entries of `bounds` that have the prefix, if they lie together since all have one score.
local function narrow(sets, bounds, prefix)
  local lowest = parts.walk.first(sets, bounds, 1)
  local highest = parts.walk.first(sets, bounds, -1)
  if not (lowest and highest) or lowest.score ~= highest.score then
    return nil
  end
  local stem = prefix:match("^.*[^\255]")
  local above = stem and stem:sub(1, -2) .. string.char(stem:byte(-1) + 1)
  return {
    [1] = { score = lowest.score, member = prefix, side = -1 },
    [-1] = { score = lowest.score, member = above, side = above and -1 or 1 },
  }
end

function range.new(sets, request)
  local given = request.given
  local bounds = request.bounds
  if request.due then
    bounds = order.past(bounds, { score = parts.due.latest(request.due), side = 1 }, -1)
  end
  local pin = not given.FOLLOW and request.from and request.from.pin or nil
  if pin then
    bounds = order.past(bounds, { score = pin, side = 1 }, -1)
  elseif given.PIN then
    -- A new pin is at the top of the range, so it takes nothing away yet.
    local highest = parts.walk.first(sets, bounds, -1)
    pin = highest and highest.score
  end
  local narrowed = given.PREFIX and narrow(sets, bounds, given.PREFIX)
  return { span = narrowed or bounds, pin = pin, is_within_prefix = narrowed ~= nil }
end

parts.range = range
end

if part_name == "repeated" then
-- The words that a call may repeat, and the count of its filters.

-- One `WHERE`.

local repeated = { add = nil, count_filter = nil, }

local listed_items = 0
local listed_bytes = 0

-- Also returns how many items its list has. It checks their number before it copies any.
local function membership(name, args, at)
  local is_in = name == "IN" or name == "AMONG"
  if name == "IN" or name == "NOTIN" then
    return { key = args[at], is_in = is_in }, 0
  end
  local len = number.integer(name, args[at])
  if len > #args - at then
    parts.error.syntax("the number after " .. name .. " is more than the arguments that follow it")
  end
  len = math.floor(len)
  listed_items = limits.check("the length of the lists", listed_items + len, "max-scan", limits.MAX_SCAN)
  local list = {}
  local is_listed = {}
  for index = at + 1, at + len do
    local item = args[index]
    listed_bytes = listed_bytes + #item
    if not is_listed[item] then
      list[#list + 1] = item
      is_listed[item] = true
    end
  end
  limits.check("the memory for the lists", listed_bytes, "max-page-bytes", limits.MAX_PAGE_BYTES)
  return { list = list, is_listed = is_listed, is_in = is_in }, len
end

-- Also returns how many items its list has.
local function condition(args, at)
  local result = { pattern = parts.pattern.parse("WHERE", args[at]) }
  local items = 0
  local test = args[at + 1]:upper()
  local operand = args[at + 2]
  if test == "EQ" or test == "NE" then
    result.holds = function(value)
      return (value == operand) == (test == "EQ")
    end
  elseif test == "MIN" or test == "MAX" then
    local span = number.bound(order.ALL, "WHERE " .. test, operand, test == "MIN" and 1 or -1)
    result.holds = function(value)
      local score = value and order.parse_score(value)
      return score and order.contains(span, { score = score }) or false
    end
  elseif test == "MATCH" then
    local glob = parts.glob.parse(operand)
    result.holds = function(value)
      return value and glob.matches(value)
    end
  elseif test == "IN" or test == "NOTIN" or test == "AMONG" or test == "EXCEPT" then
    result.membership, items = membership(test, args, at + 2)
  else
    local tests = "EQ, NE, MIN, MAX, MATCH, IN, NOTIN, AMONG or EXCEPT"
    parts.error.syntax("WHERE takes " .. tests .. " after its pattern, got %s", args[at + 1])
  end
  return result, items
end

-- Returns how many items of a list it has read beyond the word's fixed operands.
function repeated.add(given, word, args, at)
  local list = "patterns"
  local items = 0
  local item
  if word == "GET" then
    if given.patterns and #given.patterns == limits.MAX_PATTERNS then
      parts.error.syntax(("GET can be given at most %d times"):format(limits.MAX_PATTERNS))
    end
    item = parts.pattern.parse(word, args[at])
  else
    repeated.count_filter(given)
    if word == "WHERE" then
      list, item, items = "conditions", condition(args, at)
    else
      list, item, items = "memberships", membership(word, args, at)
    end
  end
  given[list] = given[list] or {}
  table.insert(given[list], item)
  return items
end

function repeated.count_filter(given)
  local most = limits.MAX_FILTERS
  given.filters = given.filters + 1
  if given.filters > most then
    parts.error.syntax(("a call can have at most %d filters"):format(most))
  end
end

parts.repeated = repeated
end

if part_name == "resume" then
-- Where a filtered walk goes on, when the last entry that it examined has failed.
--
-- A cursor on that entry would show the caller what the filter hid. So the cursor goes back to the start of that
-- entry's tie. If one tie outlasts the budget, it stands on a prefix, past half of what was examined.

local filter = parts.filter
local gap = parts.gap
local walk = parts.walk
local resume = { tie_start = nil, after_shortage = nil, after_all_that_pass = nil, }

-- A prefix between the middle one of the entries that were examined, which are of one tie, and the last.
local function past_the_middle(sets, span, travel, found)
  -- A walk must move on even when its time is up.
  local is_in_time, middle = pcall(walk.first, sets, span, travel, math.floor((found.examined - 1) / 2))
  local is_usable = is_in_time and middle and middle.score == found.reached.score
  return gap.within_tie(is_usable and middle or assert(found.first), assert(found.reached))
end

-- The start of the tie of `reached`, if that is further on than both the window's start and the page.
function resume.tie_start(window, edge, reached)
  local travel = window.travel
  local start = gap.before_tie(reached.score, travel)
  return start and order.compare(edge or window.span[travel], start) * travel < 0 and start or nil
end

-- For a search of `window` that ran out of budget. Nil if the walk goes on after the last entry that was found.
function resume.after_shortage(sets, window, found)
  local reached = assert(found.reached)
  local travel = window.travel
  if found[1] or found.first.score ~= reached.score then
    return resume.tie_start(window, found[#found], reached)
  end
  local is_in_time, following = pcall(walk.first, sets, order.after(window.span, reached, travel), travel)
  return is_in_time
      and following
      and following.score ~= reached.score
      and gap.after_tie(reached.score, following, travel)
    or past_the_middle(sets, window.span, travel, found)
end

-- What `$` stands for, if `last` ends the range: a position after which no entry passes.
function resume.after_all_that_pass(finder, travel, last)
  local tie = order.past(finder.range, { score = last.score, side = -travel }, travel)
  local found = filter.find(finder, tie, -travel, 1)
  parts.budget.restart_filters()
  return found[1]
    or found.stop == "budget" and past_the_middle(finder.sets, tie, -travel, found)
    or gap.before_tie(last.score, travel)
end

parts.resume = resume
end

if part_name == "score" then
-- Scores as text, for a host such as Dragonfly that hands them to a script as numbers.

local score = { text = nil, }

-- A score that a command gave, with the fewest digits that read back to the same bits.
function score.text(value)
  if type(value) == "string" then
    return value
  elseif value - value ~= 0 then
    return value > 0 and "inf" or "-inf"
  end
  for digits = 15, 16 do
    local text = ("%." .. digits .. "g"):format(value)
    if text * 1.0 == value then
      return text
    end
  end
  return ("%.17g"):format(value)
end

parts.score = score
end

if part_name == "search" then
-- Finds where an absent member would be in a tie.

local search = { rank_of_absent = nil, }

-- The last few candidates are listed at once: one call in place of several.
local LAST_CANDIDATES = 8

-- How many entries lie below `absent` at `score`.
function search.rank_of_absent(set, score, absent)
  local low = host.count_below(set, score, -1)
  local high = host.count_below(set, score, 1)
  if high - low == set.size then
    return host.call("ZPAGE", "ZLEXCOUNT", set.key, "-", "(" .. absent)
  end
  while high - low > LAST_CANDIDATES do
    local middle = math.floor((low + high) / 2)
    local index = ("%d"):format(middle)
    if order.compare_bytes(host.call("ZPAGE", "ZRANGE", set.key, index, index)[1], absent) < 0 then
      low = middle + 1
    else
      high = middle
    end
  end
  for _, member in ipairs(low < high and host.list(set, low, high - low, 1, false) or {}) do
    if order.compare_bytes(member, absent) > 0 then
      break
    end
    low = low + 1
  end
  return low
end

parts.search = search
end

if part_name == "shared" then
-- The counts of a merge whose keys may hold the same entries. Keys that do not overlap in score share nothing.
-- For any others only a walk can tell, and `MAXSCAN` bounds that.

local walk = parts.walk
local shared = { count_once = nil, }

local function do_scores_overlap(sets, range)
  local extents = {}
  for _, set in ipairs(sets) do
    local lowest = walk.first({ set }, range, 1)
    extents[#extents + 1] = lowest and { lowest.score, walk.first({ set }, range, -1).score }
  end
  table.sort(extents, function(a, b)
    return a[1] < b[1]
  end)
  for index = 2, #extents do
    if extents[index - 1][2] >= extents[index][1] then
      return true
    end
  end
  return false
end

-- Corrects `summed`, the info from the keys' own counts, for a page of `len` entries from `window`.
function shared.count_once(sets, request, range, window, len, summed)
  if not do_scores_overlap(sets, range) then
    return summed
  elseif summed.total > request.max_scan then
    return { has_prev = summed.has_prev, has_next = summed.has_next }
  end
  local travel = window.travel
  local total = 0
  local behind = window.skip
  for entry in (walk.start(sets, { span = range, travel = travel }, summed.total)) do
    total = total + 1
    behind = behind + (order.compare(entry, window.span[travel]) * travel < 0 and 1 or 0)
  end
  return parts.info.exact(request, total, behind, len)
end

parts.shared = shared
end

if part_name == "slot" then
-- Keeps the keys that a call reads and does not declare to its slot.
--
-- A script cannot ask whether it runs in a cluster without rights that a reader may lack. But a command
-- on several keys is refused there unless they share a slot and, while it migrates, are all present.

local slot = { hash_tag = nil, is_foreign = nil, confirm_absent = nil, }

-- Only the first pair of braces counts, so nothing that is appended can change a key's tag.
function slot.hash_tag(key)
  return key:match("^[^{]*{([^}]+)}")
end

-- Flips the bit that is worth `value`. Not every host has bitwise operators, or a library for them.
local function flip(bits, value)
  return bits % (2 * value) < value and bits + value or bits - value
end

-- The checksum by which a cluster gives a key its slot. Its polynomial has bits 0, 5 and 12.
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

-- Whether this is a cluster, and `key` has another slot than the call.
function slot.is_foreign(key)
  local ours = slot.hash_tag(KEYS[1]) or KEYS[1]
  local theirs = slot.hash_tag(key) or key
  local reply = ours ~= theirs and redis.pcall("EXISTS", KEYS[1], key)
  return type(reply) == "table"
    and parts.error.kind(reply.err) == "slot"
    and crc16(ours) % 16384 ~= crc16(theirs) % 16384
end

-- On a node that is importing the slot, a lone key that has yet to arrive reads as missing.
function slot.confirm_absent(option, keys)
  if keys[1] then
    host.call_with(option, "EXISTS", KEYS[1], keys)
  end
end

parts.slot = slot
end

if part_name == "stopwatch" then
-- The time of a call, where the server gives a script a clock. That is `os.clock`, from Redis 7.4 and Valkey 8.
-- It counts the time that the process has run, and is read only after a piece of work that is worth it.

local stopwatch = { work = nil, extend = nil, is_over = nil, refuse = nil, check = nil, }

-- Work is counted in bytes that are gone through, and this many more for each entry.
local ENTRY_WORK = 128
local WORK_PER_READING = 16384

-- Redis raises an error at the name of a global that is not there.
local clock = (rawget(_G, "os") or {}).clock
local limit = limits.MAX_CALL_MS / 1000
local refusal_after = limit
local unclocked_work = 0
local spent = 0
local started

-- Charges for work that has been done, and says whether the time has run out.
function stopwatch.work(entries, bytes)
  unclocked_work = unclocked_work + entries * ENTRY_WORK + bytes
  if clock and unclocked_work >= WORK_PER_READING then
    local now = clock()
    started = started or now
    spent = now - started
    unclocked_work = 0
  end
  return spent >= limit
end

-- Grants a quarter more time to a call that can hand over a short page.
function stopwatch.extend()
  refusal_after = limit * 1.25
end

-- Whether the call may do no more.
function stopwatch.is_over()
  return spent >= refusal_after
end

function stopwatch.refuse()
  limits.check("the time for this call", 1 / 0, "max-call-ms", limits.MAX_CALL_MS)
end

-- Like `work`, but fails if the call may do no more.
function stopwatch.check(entries, bytes)
  if stopwatch.work(entries, bytes) and stopwatch.is_over() then
    stopwatch.refuse()
  end
end

parts.stopwatch = stopwatch
end

if part_name == "walk" then
-- The one walk through the order: over one set or many, forward or back. It is a function that gives
-- the next entry each time that it is called.

-- The entries of `span` as a walk in the direction of `travel` meets them, less the first `skip`.

local check_time = parts.stopwatch.check
local stored_score = order.stored_score
local walk = { start = nil, first = nil, }

-- A listing's size is known only once it is held. So it is short until members have been seen, and then
-- takes about its share of `LISTED_BYTES` if the next are no longer.
local FIRST_LISTING = 32
local LONGEST_LISTING = 1024
local LISTED_BYTES = 4194304
local LISTED_OVERHEAD = 64

-- One set's entries, in listings that start at `len` and double.
local function stream(set, window, len, bytes)
  local from, to = seek.indexes(set, window.span, window.travel)
  local listing = {}
  local at = 1
  local longest = 0
  from = from + (window.skip or 0)
  len = math.min(len, FIRST_LISTING)
  return function()
    if at > #listing then
      if from >= to then
        return nil
      end
      len = math.min(len, to - from, LONGEST_LISTING, math.ceil(bytes / (longest + LISTED_OVERHEAD)))
      check_time(len + 8, len * longest)
      listing = host.list(set, from, len, window.travel, true)
      at = 1
      from = from + len
      len = len * 2
    end
    local member = listing[at]
    local text = listing[at + 1]
    at = at + 2
    longest = #member > longest and #member or longest
    return { score = stored_score(text), member = member, text = text, copies = 1, holder = set.index }
  end
end

-- Also returns the entries that were skipped, each counted once for every set that holds it. One set
-- skips in O(log N), and several entry by entry. `expected` is about how many will be read.
function walk.start(sets, window, expected)
  local skip = window.skip or 0
  local travel = window.travel
  if #sets == 1 then
    return stream(sets[1], window, expected, LISTED_BYTES), skip
  end
  -- What is skipped counts even if it lies past the end.
  local open_ended = { span = { [travel] = window.span[travel], [-travel] = order.ALL[-travel] }, travel = travel }
  local streams = {}
  local skipped = 0
  for index, set in ipairs(sets) do
    streams[index] = stream(set, open_ended, math.floor((expected + skip) / #sets) + 1, LISTED_BYTES / #sets)
  end
  local merged = parts.merge.start(streams, travel)
  local last = window.span[-travel]
  for _ = 1, skip do
    local entry = merged()
    if not entry then
      break
    end
    skipped = skipped + entry.copies
  end
  return function()
    local entry = merged()
    return entry and order.compare(entry, last) * travel < 0 and entry or nil
  end,
    skipped
end

-- The first entry of a span.
function walk.first(sets, span, travel, skip)
  return (walk.start(sets, { span = span, travel = travel, skip = skip }, 1))()
end

parts.walk = walk
end

return rawget(parts, part_name)
end
setmetatable(parts, { __index = load })

do
-- What bounds a call: the module's default settings, and its fixed limits.

limits = {
  -- The script is much slower than the module, and has no setting by which to allow a large page.
  MAX_CALL_MS = 1000,
  MAX_COUNT = 10000,
  MAX_CURSOR_BYTES = 1048576,
  MAX_KEYS = 1024,
  MAX_PAGE_BYTES = 536870912,
  MAX_SCAN = 100000,
  MAX_PATTERNS = 64,
  MAX_FILTERS = 16,
  MAX_PATTERN_BYTES = 1024,
  MAX_FILTERED_BYTES = 536870912,
}

-- Passes `amount` if the setting allows it. `what` names it in the error.
function limits.check(what, amount, setting, limit)
  if amount > limit then
    error(string.format("ERR %s exceeds zpage.%s (%d)", what, setting, limit), 0)
  end
  return amount
end
end

do
-- The one definition of the order: by score, then by the member's bytes.
--
-- Bounds and cursors both become a cut, a gap between entries. A cut never equals an entry, so nothing
-- past this part asks whether an end is inclusive.

-- An entry, or with `side` a cut: just below (-1) or above (1) a member, or without one a whole tie.

-- The entries between two cuts, by the direction of a walk that starts at each.

-- In miniredis `math.huge` is finite.
local byte = string.byte
local sub = string.sub
local huge = 1 / 0
order = { ALL = nil, parse_score = nil, stored_score = nil, compare_bytes = nil, compare = nil, past = nil, after = nil, contains = nil, }

order.ALL = { [1] = { score = -huge, side = -1 }, [-1] = { score = huge, side = 1 } }

-- Reads decimal text or an infinity. `tonumber` alone would also take hex, spaces and NaN.
function order.parse_score(text)
  local whole, fraction, exponent = text:match("^([+-]?%d*)%.?(%d*)([%deE+-]*)$")
  if whole then
    -- With a point, every Lua reads it as a float, which is rounded as the server rounds it.
    return tonumber(whole .. "." .. fraction .. exponent)
  end
  local sign, word = sub(text, 1, 10):lower():match("^([+-]?)(.*)")
  return #text < 10 and (word == "inf" or word == "infinity") and (sign == "-" and -huge or huge) or nil
end

-- Reads a score that the server gave, as text or as a number. Lua 5.4 cannot read an infinity.
function order.stored_score(value)
  return value == "inf" and huge or value == "-inf" and -huge or value * 1.0
end

-- Below 0 if `a` sorts first. `<` on strings would follow the server's locale.
local function compare_bytes(a, b)
  local at = 1
  while at + 64 < #a and sub(a, at, at + 63) == sub(b, at, at + 63) do
    at = at + 64
  end
  while true do
    local a1, a2, a3, a4 = byte(a, at, at + 3)
    local b1, b2, b3, b4 = byte(b, at, at + 3)
    if a1 ~= b1 then
      return (a1 or -1) - (b1 or -1)
    elseif a2 ~= b2 then
      return (a2 or -1) - (b2 or -1)
    elseif a3 ~= b3 then
      return (a3 or -1) - (b3 or -1)
    elseif a4 ~= b4 then
      return (a4 or -1) - (b4 or -1)
    end
    at = at + 4
  end
end
order.compare_bytes = compare_bytes

-- Below 0 if `a` is the lower.
local function compare(a, b)
  if a.score ~= b.score then
    return a.score < b.score and -1 or 1
  elseif a.member == b.member then
    return (a.side or 0) - (b.side or 0)
  elseif a.member and b.member then
    return compare_bytes(a.member, b.member)
  end
  return a.member and -b.side or a.side or 0
end
order.compare = compare

-- What is left of the span past `cut`. This can only narrow it.
function order.past(span, cut, direction)
  if compare(cut, span[direction]) * direction <= 0 then
    return span
  end
  return { [direction] = cut, [-direction] = span[-direction] }
end

-- What is left of the span for a walk that stands at `position`, if it stands anywhere.
function order.after(span, position, direction)
  return position
      and order.past(span, { score = position.score, member = position.member, side = direction }, direction)
    or span
end

function order.contains(span, entry)
  return compare(span[1], entry) < 0 and compare(entry, span[-1]) < 0
end
end

do
-- Base64URL without padding, for which no host's Lua has a library.

local byte = string.byte
local char = string.char
local unpack = table.unpack or unpack
base64 = { encode = nil, decode = nil, }

-- A Lua function can take or give only so many values. This is a multiple of both 3 and 4.
local BLOCK = 768

-- The last bytes that were decoded, and their digits.
local known_bytes = ""
local known_text = ""

-- Nil if `convert` gives that for any block.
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

-- Inside a tie, a reply's cursor starts as the call's did. So if the first `likely` bytes are those that
-- were last decoded, their digits are reused.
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

-- Takes padding or none.
function base64.decode(padded)
  local text, padding = padded:match("^([%w_-]*)(=?=?)$")
  local missing = text and -#text % 4
  if not text or missing == 3 or #padding > missing then
    return nil
  elseif #text > BLOCK then
    return by_blocks(text, base64.decode)
  end
  -- The value of each digit, by its code less 44.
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
end

do
-- A position in the order, to and from Base64URL of a JSON object.

cursor = { trim = nil, decode = nil, check_size = nil, encode = nil, }

local ADVICE = ": pass a reply's cursor as it is, or 0 to start"
local BAD_FIELD = "a field is repeated or has a value of the wrong kind"

-- Nil for an absent field, and false for a bad one.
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

-- The cursor, or else what is wrong with it.
local function parse(text, display)
  local object = base64.decode(text)
  if not object then
    return nil, text == "$" and "it needs FOLLOW, and goes after CURSOR or BEFORE" or "it is not Base64URL" .. ADVICE
  end
  local is_object = object:find("^%s*{[\1-\127]*$")
    or object:find("^%s*{[\1-\255]*$") and parts.json.is_utf8(object)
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

-- Without the white space round it.
function cursor.trim(text)
  local from = text:find("[^ \t\n\f\r]")
  return from and text:match(".*[^ \t\n\f\r]", from) or ""
end

-- Reads a cursor for a page that is shown in `display` order. Nil for no position.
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
    parts.error.raise("ERR invalid cursor, got %s: " .. fault, given)
  end
  return position
end

local function score_json(score)
  local is_plain = score % 1 == 0 and score ~= 0 and score < 1e15 and score > -1e15
  return is_plain and ("%d.0"):format(score) or parts.json.score(score)
end

-- Fails rather than hand out a cursor that `decode` would refuse as too long.
function cursor.check_size(bytes)
  limits.check("a cursor for this page", bytes, "max-cursor-bytes", limits.MAX_CURSOR_BYTES)
end

function cursor.encode(entry, display, pin)
  local name = ',"member":"'
  local member = entry.member or ""
  cursor.check_size(#member)
  if not member:find('^[^%c"\\\128-\255]*$') then
    local json = parts.json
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
end

do
-- The numbers in a call.

number = { integer = nil, positive = nil, bound = nil, }

-- As strict as the server: 64 bits, no `+`, no leading zero.
function number.integer(option, text, may_be_negative)
  local digits = text == "0" and text or text:match(may_be_negative and "^%-?([1-9]%d*)$" or "^[1-9]%d*$")
  local limit = digits == text and "9223372036854775808" or "9223372036854775809"
  if not digits or #digits > 19 or #digits == 19 and (digits == limit or order.compare_bytes(digits, limit) > 0) then
    parts.error.raise("ERR value is not an integer or out of range, got %s for " .. option, text)
  end
  -- As a float, so that no sum with it wraps round in Lua 5.4.
  return text * 1.0
end

function number.positive(option, text)
  local value = number.integer(option, text, true)
  if value < 1 then
    error("ERR " .. option:lower() .. " should be greater than 0", 0)
  end
  return value
end

-- What is left of `span` within a bound, from which `inward` leads to the scores that it admits.
function number.bound(span, option, text, inward)
  local is_exclusive = text:sub(1, 1) == "("
  local score = order.parse_score(is_exclusive and text:sub(2) or text)
    or parts.error.raise("ERR min or max is not a float, got %s for " .. option, text)
  return order.past(span, { score = score, side = is_exclusive and inward or -inward }, inward)
end
end

do
-- The option words: which there are, and which of them a call gives.

-- Each word that comes only once has its value under its name.

options = { read = nil, }

-- How many arguments follow each word, apart from the items of a list. `PAGED` is the script's own.
local WORDS = {
  CURSOR = 1, BEFORE = 1, AROUND = 1, UNTIL = 1, OFFSET = 1, COUNT = 1, REV = 0, MIN = 1, MAX = 1, PIN = 0,
  SNAPSHOT = 0, ASOF = 1,
  WITHSCORES = 0, WITHRANKS = 0, WITHCURSORS = 0, WITHKEYS = 0, GET = 1, WITHINFO = 0,
  MATCH = 1, PREFIX = 1, IN = 1, NOTIN = 1, AMONG = 1, EXCEPT = 1, WHERE = 3, DISTINCT = 0, DISJOINT = 0,
  MAXSCAN = 1, FOLLOW = 0, INORDER = 0, DUE = 1, LAG = 1, CHANGES = 0, PAGED = 1,
}

local CONFLICTS = "CURSOR/BEFORE CURSOR/AROUND BEFORE/AROUND AROUND/UNTIL AROUND/OFFSET"
  .. " AROUND/FOLLOW UNTIL/FOLLOW OFFSET/FOLLOW PIN/FOLLOW SNAPSHOT/FOLLOW ASOF/FOLLOW"

function options.read(args)
  local given = { filters = 0 }
  local at = 1
  while args[at] do
    local word = WORDS[args[at]] and args[at] or args[at]:upper()
    local operands = WORDS[word] or parts.error.unknown_option(args[at])
    if not args[at + operands] then
      parts.error.syntax(word .. " needs " .. (operands > 1 and "a pattern, a test and an operand" or "a value"))
    elseif
      word == "GET"
      or word == "IN"
      or word == "NOTIN"
      or word == "AMONG"
      or word == "EXCEPT"
      or word == "WHERE"
    then
      at = at + parts.repeated.add(given, word, args, at + 1)
    elseif given[word] then
      parts.error.syntax(word .. " is given twice")
    else
      given[word] = args[at + operands]
    end
    at = at + 1 + operands
  end
  if given.CHANGES then
    error("ERR CHANGES needs the module, as a script cannot see writes", 0)
  elseif given.BEFORE or given.AROUND or given.FOLLOW then
    for a, b in CONFLICTS:gmatch("(%u+)/(%u+)") do
      if given[a] and given[b] then
        parts.error.syntax(a .. " cannot be used with " .. b)
      end
    end
  end
  return given
end
end

do
-- Arguments to a request. All of them are checked here, before any key is looked at.

request = { parse = nil, }

local function paged_keys(keys, given)
  local count = given.PAGED and number.positive("PAGED", given.PAGED) or #keys
  if #keys == 0 then
    error("ERR numkeys should be greater than 0", 0)
  elseif count > #keys then
    parts.error.syntax("PAGED is more than numkeys")
  elseif count == 1 then
    return { keys[1] }, false
  end
  limits.check("numkeys", count, "max-keys", limits.MAX_KEYS)
  -- A merge has no ranks: entries that its keys share cannot be counted without reading them.
  if given.AROUND or given.WITHRANKS then
    parts.error.syntax((given.AROUND and "AROUND" or "WITHRANKS") .. " cannot be used with ZMPAGE")
  end
  local distinct = {}
  local is_seen = {}
  for index = 1, count do
    distinct[#distinct + 1] = not is_seen[keys[index]] and keys[index] or nil
    is_seen[keys[index]] = true
  end
  return distinct, true
end

function request.parse(keys, args)
  local given = options.read(args)
  local paged, is_merge = paged_keys(keys, given)
  local display = given.REV and -1 or 1
  local from = given.BEFORE or given.CURSOR
  local is_from_now = given.FOLLOW and from and cursor.trim(from) == "$"
  local result = {
    given = given,
    keys = paged,
    is_merge = is_merge,
    has_rows = given.WITHRANKS or given.WITHCURSORS or given.WITHKEYS or given.patterns,
    display = display,
    travel = given.BEFORE and -display or display,
    is_from_now = is_from_now,
    from = not is_from_now and cursor.decode(from, display) or nil,
    stop = cursor.decode(given.UNTIL, display),
    offset = given.OFFSET and number.integer("OFFSET", given.OFFSET) or 0,
    count = given.COUNT and limits.check("COUNT", number.positive("COUNT", given.COUNT), "max-count", limits.MAX_COUNT)
      or 20,
    bounds = order.ALL,
    max_scan = 10000,
  }
  if result.from and result.from.is_snapshot and not (given.FOLLOW or given.SNAPSHOT) then
    parts.error.raise("ERR invalid cursor, got %s: it belongs to a snapshot: add SNAPSHOT", from)
  end
  if given.MIN then
    result.bounds = number.bound(result.bounds, "MIN", given.MIN, 1)
  end
  if given.MAX then
    result.bounds = number.bound(result.bounds, "MAX", given.MAX, -1)
  end
  if given.DUE or given.LAG then
    result.due = parts.due.parse(given)
  end
  if given.PREFIX then
    limits.check("PREFIX", #given.PREFIX, "max-cursor-bytes", limits.MAX_CURSOR_BYTES)
    parts.repeated.count_filter(given)
  end
  if given.MATCH then
    result.glob = parts.glob.parse(given.MATCH)
    parts.repeated.count_filter(given)
  end
  if given.DISTINCT then
    parts.repeated.count_filter(given)
  end
  if given.MAXSCAN then
    result.max_scan = limits.check("MAXSCAN", number.positive("MAXSCAN", given.MAXSCAN), "max-scan", limits.MAX_SCAN)
  end
  if given.ASOF and not given.SNAPSHOT then
    parts.error.syntax("ASOF needs SNAPSHOT")
  end
  if given.SNAPSHOT then
    error("ERR SNAPSHOT needs the module, as a script cannot see writes", 0)
  end
  return result
end
end

do
-- The server's commands, and a sorted set on them.

host = { call = nil, call_with = nil, open = nil, score = nil, count_below = nil, list = nil, }

-- Runs a command that `option` needs, and raises the module's error if the server refuses it.
local function call(option, command, ...)
  local reply = redis.pcall(command, ...)
  if type(reply) == "table" and reply.err then
    parts.error.refused(option, command, reply.err)
  end
  return reply
end
host.call = call

-- Runs a command on a key and a list of arguments.
function host.call_with(option, command, key, args)
  return call(option, command, key, (table.unpack or unpack)(args))
end

-- Returns the keys that exist.
function host.open(keys, with_indexes)
  local sets = {}
  for index, key in ipairs(keys) do
    local size = call("ZPAGE", "ZCARD", key)
    sets[#sets + 1] = size > 0 and { key = key, size = size, counted = {}, index = with_indexes and index } or nil
  end
  return sets
end

-- The member's score, if it is in the set.
function host.score(set, member)
  local score = call("ZPAGE", "ZSCORE", set.key, member)
  return score and order.stored_score(score) or nil
end

-- How many entries lie below one side of the tie at `score`.
function host.count_below(set, score, side)
  -- Kvrocks and miniredis misread some infinite bounds, so the nearest finite score stands in.
  if score == -1 / 0 then
    return side < 0 and 0 or call("ZPAGE", "ZCOUNT", set.key, "-inf", "(-1.7976931348623157e308")
  elseif score == 1 / 0 and side < 0 then
    return call("ZPAGE", "ZCOUNT", set.key, "-inf", "1.7976931348623157e308")
  end
  return call("ZPAGE", "ZCOUNT", set.key, "-inf", (side < 0 and "(%.17g" or "%.17g"):format(score))
end

-- The `len` entries from index `from`, which counts in `direction`, as `ZRANGE` gives them in RESP2.
function host.list(set, from, len, direction, with_scores)
  -- Some servers would write a round number with an exponent.
  local command = direction > 0 and "ZRANGE" or "ZREVRANGE"
  local first = ("%d"):format(from)
  local last = ("%d"):format(from + len - 1)
  if not with_scores then
    return call("ZPAGE", command, set.key, first, last)
  end
  local listing = call("ZPAGE", command, set.key, first, last, "WITHSCORES")
  for at = 2, type(listing[2]) == "number" and #listing or 0, 2 do
    listing[at] = parts.score.text(listing[at])
  end
  return listing
end
end

do
-- Finds a cut in one sorted set, in O(log N) whatever the size of its tie. A script has no iterator, so
-- every cut becomes a rank:
--
-- 1. Rank: if the member still has the cut's score, ask for its rank.
-- 2. Lex: if the whole set is one tie, count by member. With mixed scores that is undefined.
-- 3. Search: bisect the tie by rank.

seek = { index = nil, indexes = nil, count = nil, }

-- How many entries a walk in `direction` passes before it reaches `cut`.
function seek.index(set, cut, direction)
  local below = cut == order.ALL[1] and 0 or cut == order.ALL[-1] and set.size or set.counted[cut]
  if not below then
    if not cut.member then
      below = host.count_below(set, cut.score, cut.side)
    elseif host.score(set, cut.member) == cut.score then
      below = host.call("ZPAGE", "ZRANK", set.key, cut.member) + (cut.side > 0 and 1 or 0)
    else
      below = parts.search.rank_of_absent(set, cut.score, cut.member)
    end
    set.counted[cut] = below
  end
  return direction > 0 and below or set.size - below
end

-- Where the entries of `span` start and end, by index in `direction`.
function seek.indexes(set, span, direction)
  return seek.index(set, span[direction], direction), seek.index(set, span[-direction], direction)
end

-- The entries of a span, each counted once for every set that holds it.
function seek.count(sets, span)
  local count = 0
  for _, set in ipairs(sets) do
    local from, to = seek.indexes(set, span, 1)
    count = count + math.max(to - from, 0)
  end
  return count
end
end

do
-- A page without filters: one read of the walk, and counts up to cuts.

plain = { page = nil, }

-- A longer page is passed on as the server lists it only if a sample says that it is small.
local SHORT_PAGE = 32
local RELAYED_BYTES = 4194304

-- The page as its set lists it, and its length. Nil where that is not cheaper.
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

-- The page, how many entries it covers, and how many were skipped.
local function read(sets, window, request)
  local source, skipped = parts.walk.start(sets, window, request.count + 1)
  local hold = parts.budget.hold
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

function plain.page(sets, request, range, window)
  local given = request.given
  if given.AROUND then
    parts.info.centre(sets, window, given.AROUND, request.count)
  elseif request.is_merge and window.skip > request.max_scan then
    parts.error.over_max_scan("OFFSET", request.max_scan)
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
    page.info = parts.info.exact(request, seek.count(sets, range), behind, covered or 0)
    if sets[2] and not given.DISJOINT then
      page.info = parts.shared.count_once(sets, request, range, window, #page.entries, page.info)
    end
  end
  return page
end
end

do
-- From a request to its page.
--
-- Bounds, `DUE`, the pin and perhaps `PREFIX` make the range. The cursors narrow that to a window,
-- `BEFORE` turns it round, and `OFFSET` and `AROUND` set how many entries it skips.

page = { find = nil, }

-- Its entries are in display order.
function page.find(request)
  local given = request.given
  local travel = request.travel
  local chain = given.filters > 0 and parts.chain.bind(request)
  local sets = host.open(request.keys, given.WITHKEYS)
  local is_narrowed = given.DUE or given.PIN or given.PREFIX or request.from and request.from.pin
  local range = is_narrowed and parts.range.new(sets, request) or { span = request.bounds }
  local is_filtered = chain and given.filters > (range.is_within_prefix and 1 or 0)
  if chain and range.is_within_prefix then
    chain.prefix = nil
  end
  if request.is_from_now then
    local last = parts.walk.first(sets, range.span, -travel)
    request.from = last
    if chain and is_filtered and last then
      local finder = parts.filter.new(chain, sets, range.span, request)
      request.from = parts.resume.after_all_that_pass(finder, travel, last)
    end
  end
  local span = order.after(order.after(range.span, request.from, travel), request.stop, -travel)
  local window = { span = span, travel = travel, skip = request.offset }
  local found
  if chain and is_filtered then
    found = parts.filtered.page(sets, request, range.span, window, chain)
  else
    found = plain.page(sets, request, range.span, window)
  end

  local entries = found.entries
  if entries then
    for index = 1, given.BEFORE and math.floor(#entries / 2) or 0 do
      local mirror = #entries + 1 - index
      local entry = entries[index]
      entries[index] = entries[mirror]
      entries[mirror] = entry
    end
    found.first = entries[1]
    found.last = entries[#entries]
    found.ranks = given.WITHRANKS and parts.info.ranks(sets[1], entries, request.display, found.has_gaps)
  end
  local edge = given.BEFORE and found.first or found.last
  found.next = found.next or given.FOLLOW and (edge or request.from) or found.has_more and edge or nil
  found.pin = range.pin
  return found
end
end

do
-- The shape of a reply. A nil would end an array, so it is false here.

reply = { build = nil, }

function reply.build(page, request, lookups)
  local given = request.given
  local items = page.listing
  local info = page.info
  if request.has_rows then
    items = parts.details.rows(page, request, lookups)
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
end

-- One call, from its arguments to its reply.

local is_answered, answer = pcall(function()
  local request = request.parse(KEYS, ARGV)
  local lookups = {}
  for index, pattern in ipairs(request.given.patterns or lookups) do
    lookups[index] = parts.lookup.bind("GET", pattern)
  end
  return reply.build(page.find(request), request, lookups)
end)
if is_answered then
  return answer
end
-- The error is returned, because the server would add a trace to one that is raised.
local text = tostring(type(answer) == "table" and answer.err or answer)
return { err = text:find("^%u+ ") and text or "ERR internal error in zpage, " .. text }
