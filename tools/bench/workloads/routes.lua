local function height(land, at) return land.heights[at.y * land.width + at.x + 1] end

local function neighbours(land, at)
  local found = {}
  if at.x > 0 then found[#found + 1] = { x = at.x - 1, y = at.y } end
  if at.y > 0 then found[#found + 1] = { x = at.x, y = at.y - 1 } end
  if at.x < land.width - 1 then found[#found + 1] = { x = at.x + 1, y = at.y } end
  if at.y < land.width - 1 then found[#found + 1] = { x = at.x, y = at.y + 1 } end
  return found
end

local function lowest(land, places)
  local best = places[1]
  for _, place in ipairs(places) do
    if height(land, place) < height(land, best) then best = place end
  end
  return best
end

function work()
  local land = { width = 40, heights = {} }
  for i = 0, 1599 do land.heights[i + 1] = i * 7919 % 101 end
  local total = 0
  for y = 0, 39 do
    for x = 0, 39 do total = total + height(land, lowest(land, neighbours(land, { x = x, y = y }))) end
  end
  return total
end
