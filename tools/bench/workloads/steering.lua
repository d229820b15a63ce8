local abs, floor, max, min, sqrt = math.abs, math.floor, math.max, math.min, math.sqrt

local function clamp(value, low, high) return max(low, min(high, value)) end

function work()
  local flown = 0.0
  for missile = 0, 39 do
    local x, y, vx, vy = missile * 3.5, -20.0, 0.0, 1.0
    for step = 0, 249 do
      local dx = 50.0 + step * 0.25 - x
      local dy = abs(60.0 - step * 0.5) - y
      local distance = sqrt(dx * dx + dy * dy) + 0.5
      vx = clamp(vx * 0.9 + dx / distance, -4.0, 4.0)
      vy = clamp(vy * 0.9 + dy / distance, -4.0, 4.0)
      x = x + vx * 0.1
      y = y + vy * 0.1
      flown = flown + (abs(vx) + abs(vy))
    end
  end
  return floor(flown)
end
