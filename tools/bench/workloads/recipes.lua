local PRICES = { wood = 2, ore = 5, coal = 3, hide = 4, flax = 1 }
local RECIPES = {
  plank = { { item = "wood", count = 2 } },
  ingot = { { item = "ore", count = 2 }, { item = "coal", count = 1 } },
  rope = { { item = "flax", count = 3 } },
  axe = { { item = "ingot", count = 2 }, { item = "plank", count = 1 } },
  bow = { { item = "plank", count = 2 }, { item = "rope", count = 1 }, { item = "hide", count = 1 } },
  cart = { { item = "plank", count = 8 }, { item = "ingot", count = 3 }, { item = "rope", count = 2 } },
}
local ORDERS = { "axe", "rope", "cart", "wood", "bow", "ingot", "cart" }

local function cost(item)
  local price = PRICES[item]
  if price then return price end
  local sum = 0
  for _, part in ipairs(RECIPES[item]) do sum = sum + part.count * cost(part.item) end
  return sum
end

function work()
  local total = 0
  for order = 0, 4999 do total = total + cost(ORDERS[order % #ORDERS + 1]) end
  return total
end
