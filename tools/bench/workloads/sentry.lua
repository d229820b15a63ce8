local function next_state(state, distance, stamina)
  if state == "idle" then
    return distance < 60 and "patrol" or "idle"
  elseif state == "patrol" then
    return distance < 30 and "chase" or distance > 90 and "idle" or "patrol"
  elseif state == "chase" then
    if stamina <= 0 then return "rest" end
    return distance < 12 and "attack" or "chase"
  elseif state == "attack" then
    return distance < 20 and "attack" or "chase"
  else
    return stamina >= 20 and "idle" or "rest"
  end
end

function work()
  local state, stamina, damage = "idle", 20, 0
  for tick = 0, 29999 do
    local distance = (tick * tick + tick * 7) % 101
    state = next_state(state, distance, stamina)
    if state == "chase" then
      stamina = stamina - 1
    elseif state == "rest" then
      stamina = stamina + 4
    elseif state == "attack" then
      damage = damage + (distance < 4 and 9 or distance < 10 and 5 or 2)
    end
  end
  return damage * 100 + stamina
end
