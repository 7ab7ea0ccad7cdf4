-- Several walks as one. An entry that they share comes once, with the number of its copies.

local budget = require("budget")
local compare = require("order").compare
local merge = {}

---@param streams Walk[]
---@param travel Direction
---@return Walk
function merge.start(streams, travel)
  -- The lanes whose head is the next entry, and a heap of the others. Sets that hold the same entries
  -- stay in front together, and never pay for the heap.
  local front = {}
  local behind = {}

  local function push(lane)
    local at = #behind + 1
    while at > 1 do
      local parent = (at - at % 2) / 2
      if compare(behind[parent].head, lane.head) * travel <= 0 then
        break
      end
      behind[at] = behind[parent]
      at = parent
    end
    behind[at] = lane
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

  local function admit(lane)
    local lead = front[1] and compare(lane.head, front[1].head) * travel or 0
    if lead > 0 then
      return push(lane)
    end
    while lead < 0 and front[1] do
      push(table.remove(front))
    end
    front[#front + 1] = lane
  end

  local passed = {}
  for index, stream in ipairs(streams) do
    passed[index] = { stream = stream, longest = 0 }
  end
  return function()
    front = {}
    for _, lane in ipairs(passed) do
      lane.head = lane.stream()
      if lane.head then
        if #lane.head.member > lane.longest then
          budget.hold(#lane.head.member - lane.longest)
          lane.longest = #lane.head.member
        end
        admit(lane)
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
        for index, lane in ipairs(front) do
          entry.holders[index] = lane.head.holder
        end
      end
    end
    return entry
  end
end

return merge
