local Fighter = {}
Fighter.__index = Fighter

function Fighter.new(number)
  return setmetatable({ health = 60, armor = number % 4, strength = 5 + number % 7, falls = 0 }, Fighter)
end

function Fighter:is_alive() return self.health > 0 end

function Fighter:hurt(amount)
  if amount > self.armor then self.health = self.health - (amount - self.armor) end
end

function Fighter:blow(round) return self.strength + round % 3 end

function Fighter:revive()
  self.health = 60
  self.falls = self.falls + 1
end

function work()
  local fighters = {}
  for number = 0, 99 do fighters[number + 1] = Fighter.new(number) end
  for round = 0, 149 do
    for i = 1, 100 do
      local target = fighters[(i + round) % 100 + 1]
      target:hurt(fighters[i]:blow(round))
      if not target:is_alive() then target:revive() end
    end
  end
  local total = 0
  for _, one in ipairs(fighters) do total = total + one.falls * 100 + one.health end
  return total
end
