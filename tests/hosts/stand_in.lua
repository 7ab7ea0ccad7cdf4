-- Runs the script in a plain Lua 5.4, which has no `unpack`, `struct` or `bit`. Whatever the script asks of
-- its host goes to standard output as a line of JSON, and comes back on standard input as a line of Lua.

local function json(value)
  if type(value) == "string" then
    return "{\"bytes\":[" .. value:gsub(".", function(char)
      return char:byte() .. ","
    end):gsub(",$", "") .. "]}"
  elseif type(value) ~= "table" then
    return tostring(value)
  elseif value.err then
    return '{"error":' .. json(value.err) .. "}"
  end
  local parts = {}
  for index, part in ipairs(value) do
    parts[index] = json(part)
  end
  return "[" .. table.concat(parts, ",") .. "]"
end

local null = {}

local function ask(...)
  print(json({ ... }))
  io.flush()
  return assert(load("return " .. (io.read() or os.exit()), "reply", "t", { null = null, error = error }))()
end

local globals = setmetatable({
  redis = {
    pcall = function(...)
      return ask("call", { ... })
    end,
  },
  cjson = {
    null = null,
    decode = function(text)
      return ask("decode", { assert(text) })
    end,
  },
}, { __index = _G })
local script = assert(loadfile(arg[1], "t", globals))

globals.KEYS, globals.ARGV = ask("ready", {})
while true do
  globals.KEYS, globals.ARGV = ask("reply", script())
end
