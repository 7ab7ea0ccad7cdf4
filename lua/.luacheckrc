std = "lua51"
read_globals = { "ARGV", "KEYS", "cjson", "redis", table = { fields = { "unpack" } } }
-- The bundle makes locals of some parts. These three are required only where no variable has their name.
files["zpage.lua"] = { max_line_length = false, ignore = { "4.1/request", "4.1/page", "4.1/reply" } }
