-- Filters and their budget, as a layer round the walk. The call either walks the range, or takes a
-- shortcut: it looks up the members of an `IN` key or an `AMONG` that the budget covers.

---@class Finder
---@field chain FilterChain
---@field sets Set[]
---@field range Span
---@field request Request
---@field shortcut? { member_set: integer, cost: integer }
---@field listed_from? MemberSet The members that the shortcut looked up.
---@field listed? Entry[] What the shortcut gave, in ascending order, once it has been taken.

--- The entries that have passed, in the order of travel.
---@class Matches
---@field [integer] Entry
---@field stop "full"|"end"|"budget"
---@field first? Entry The first entry that was examined.
---@field reached? Entry The last one.
---@field examined integer

local budget = require("budget")
local host = require("host")
local order = require("order")
local seek = require("seek")
local stopwatch = require("stopwatch")
local chain = require("chain")
local walk = require("walk")
local filter = {}

local LARGEST_BATCH = 256
local BATCH_BYTES = 262144

---@param bound FilterChain
---@param sets Set[]
---@param range Span
---@param request Request
---@return Finder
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

--- Adds to `listed` the entries of the range that have these members.
---@param self Finder
---@param members string[]
local function look_up(self, members)
  local found = {}
  local score_text = require("score").text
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

---@param self Finder
local function take_shortcut(self)
  local member_set = self.chain.member_sets[self.shortcut.member_set]
  local is_seen = {}
  self.shortcut = nil
  self.listed = {}
  self.listed_from = member_set
  for members in require("member_set").members(member_set) do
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

--- Takes the shortcut at once unless a walk should find `wanted` entries sooner. If the members do not
--- lie evenly, the walk is given up once it has cost as much.
---@param self Finder
---@param wanted number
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

--- Whether the budget is sure to be enough for anything that is asked of the range.
---@param self Finder
---@return boolean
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

---@param self Finder
---@param span Span
---@param travel Direction
---@param expected number
---@return Walk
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

---@param self Finder
---@param entry Entry
---@return integer
local function cost_of(self, entry)
  -- The shortcut's entries are paid for as a whole.
  return self.listed and 0 or self.chain.is_distinct and #self.request.keys or entry.copies
end

--- Whether the budget allows examining `entry`, which it then pays for.
---@param self Finder
---@param entry Entry
---@return boolean
local function pay(self, entry)
  local shortcut = self.shortcut
  -- A walk yields to the shortcut once it has cost as much.
  return self.listed ~= nil
    or budget.examine(cost_of(self, entry), shortcut and shortcut.cost or self.request.max_scan, not shortcut)
end

--- The first entries of `span` that pass: `wanted` of them, or fewer and the reason.
---@param self Finder
---@param span Span
---@param travel Direction
---@param wanted number
---@return Matches
function filter.find(self, span, travel, wanted)
  local source = start(self, span, travel, wanted)
  ---@type Matches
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

return filter
