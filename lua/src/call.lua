-- One call, from its arguments to its reply.

local is_answered, answer = pcall(function()
  local request = require("request").parse(KEYS, ARGV)
  local lookups = {}
  for index, pattern in ipairs(request.given.patterns or lookups) do
    lookups[index] = require("lookup").bind("GET", pattern)
  end
  return require("reply").build(require("page").find(request), request, lookups)
end)
if is_answered then
  return answer
end
-- The error is returned, because the server would add a trace to one that is raised.
local text = tostring(type(answer) == "table" and answer.err or answer)
return { err = text:find("^%u+ ") and text or "ERR internal error in zpage, " .. text }
