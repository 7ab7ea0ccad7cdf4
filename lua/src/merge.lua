-- Several walks as one. An entry that they share comes once, with the number of its copies.

local budget = require("budget")
local compare = require("order").compare
local merge = {}

---@param streams Walk[]
---@param travel Direction
---@return Walk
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

return merge
