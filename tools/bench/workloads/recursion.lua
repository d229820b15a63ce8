local function coin(kind)
  if kind == 0 then return 1 elseif kind == 1 then return 5 elseif kind == 2 then return 10 else return 25 end
end

local function ways(price, kind)
  if price == 0 then return 1 end
  if price < 0 or kind < 0 then return 0 end
  return ways(price - coin(kind), kind) + ways(price, kind - 1)
end

function work() return ways(180, 3) end
