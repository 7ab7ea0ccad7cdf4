-- Where a filtered walk goes on, when the last entry that it examined has failed.
--
-- A cursor on that entry would show the caller what the filter hid. So the cursor goes back to the start of that
-- entry's tie. If one tie outlasts the budget, it stands on a prefix, past half of what was examined.

local filter = require("filter")
local gap = require("gap")
local order = require("order")
local walk = require("walk")
local resume = {}

--- A prefix between the middle one of the entries that were examined, which are of one tie, and the last.
---@param sets Set[]
---@param span Span
---@param travel Direction
---@param found Matches
---@return Point
local function past_the_middle(sets, span, travel, found)
  -- A walk must move on even when its time is up.
  local is_in_time, middle = pcall(walk.first, sets, span, travel, math.floor((found.examined - 1) / 2))
  local is_usable = is_in_time and middle and middle.score == found.reached.score
  return gap.within_tie(is_usable and middle or assert(found.first), assert(found.reached))
end

--- The start of the tie of `reached`, if that is further on than both the window's start and the page.
---@param window Window
---@param edge? Entry The last entry of the page.
---@param reached Entry
---@return Point?
function resume.tie_start(window, edge, reached)
  local travel = window.travel
  local start = gap.before_tie(reached.score, travel)
  return start and order.compare(edge or window.span[travel], start) * travel < 0 and start or nil
end

--- For a search of `window` that ran out of budget. Nil if the walk goes on after the last entry that was found.
---@param sets Set[]
---@param window Window
---@param found Matches
---@return Point?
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

--- What `$` stands for, if `last` ends the range: a position after which no entry passes.
---@param finder Finder
---@param travel Direction
---@param last Entry
---@return Point?
function resume.after_all_that_pass(finder, travel, last)
  local tie = order.past(finder.range, { score = last.score, side = -travel }, travel)
  local found = filter.find(finder, tie, -travel, 1)
  require("budget").restart_filters()
  return found[1]
    or found.stop == "budget" and past_the_middle(finder.sets, tie, -travel, found)
    or gap.before_tie(last.score, travel)
end

return resume
