local function dice(seed)
  return function(sides)
    seed = (seed * 1103 + 12345) % 65521
    return seed % sides + 1
  end
end

local function cooldown(turns, action)
  local left = 0
  return function()
    if left > 0 then
      left = left - 1
    else
      left = turns
      action()
    end
  end
end

function work()
  local roll, damage, skills = dice(7), 0, {}
  for i = 0, 99 do
    local sides = 4 + i % 8
    skills[#skills + 1] = cooldown(i % 4, function() damage = damage + roll(sides) end)
  end
  for _ = 1, 300 do
    for _, skill in ipairs(skills) do skill() end
  end
  return damage
end
