-- The page after (score, member), by the same logarithmic seek as ZPAGE.
-- It is spared the work of reading and writing a cursor.
local key, score, member, count = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])

local from
if tonumber(redis.call('ZSCORE', key, member)) == tonumber(score) then
  from = redis.call('ZRANK', key, member) + 1
else
  from = redis.call('ZCOUNT', key, '-inf', '(' .. score)
  local to = from + redis.call('ZCOUNT', key, score, score)
  while from < to do
    local middle = math.floor((from + to) / 2)
    if redis.call('ZRANGE', key, middle, middle)[1] < member then
      from = middle + 1
    else
      to = middle
    end
  end
end
return redis.call('ZRANGE', key, from, from + count - 1, 'WITHSCORES')
