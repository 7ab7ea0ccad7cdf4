-- The errors that need more than a fixed text. Each is raised as the line that the client gets.

local errors = {}

--- A user's bytes, short and in printable ASCII.
---@param bytes string
---@return string
function errors.quoted(bytes)
  local named = { ["\t"] = "\\t", ["\r"] = "\\r", ["\n"] = "\\n", ["'"] = "\\'", ['"'] = '\\"', ["\\"] = "\\\\" }
  local shown = bytes:sub(1, 32):gsub("[%c'\"\\\128-\255]", function(char)
    return named[char] or string.format("\\x%02x", char:byte())
  end)
  return "'" .. shown .. (#bytes > 32 and "...'" or "'")
end

--- Raises `text`, with `got` quoted in place of its `%s`.
---@param text string
---@param got? string
---@return any never
function errors.raise(text, got)
  error(got and text:format(errors.quoted(got)) or text, 0)
end

---@param cause string
---@param got? string
function errors.syntax(cause, got)
  errors.raise("ERR syntax error, " .. cause, got)
end

---@param arg string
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
  elseif arg:sub(1, 3) == "eyJ" or require("order").parse_score((arg:gsub("^%(", ""))) then
    errors.syntax("%s is not an option: a score goes after MIN or MAX, a cursor after CURSOR", arg)
  end
  errors.syntax("unknown option %s", arg)
end

---@param option string
---@param max_scan integer
function errors.over_max_scan(option, max_scan)
  errors.raise(
    ("ERR %s needs more than MAXSCAN (%d) allows, raise that or page with a cursor"):format(option, max_scan)
  )
end

--- Why the server refused a script's command. Each version has its own words.
---@param text string
---@return "type"|"denied"|"missing"|"slot"|"undeclared"|nil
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

--- Raises what the module would, for a command that `option` needed and the server refused.
---@param option string
---@param command string
---@param text string
function errors.refused(option, command, text)
  errors.raise(({
    type = "WRONGTYPE Operation against a key holding the wrong kind of value",
    denied = ("NOPERM %s is denied, this user may not run %s on a key that it names"):format(option, command),
    missing = ("ERR zpage needs the %s command, which is renamed or disabled on this server"):format(command),
    slot = "TRYAGAIN the slot is migrating, and a key may be on the other node",
    undeclared = ("ERR %s reads a key that this server wants declared, list it in KEYS and give PAGED"):format(option),
  })[errors.kind(text)] or ("ERR zpage called %s and got no usable reply"):format(command))
end

return errors
