-- Scores as text, for a host such as Dragonfly that hands them to a script as numbers.

local score = {}

--- A score that a command gave, with the fewest digits that read back to the same bits.
---@param value string|number
---@return string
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

return score
