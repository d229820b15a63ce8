function work()
  local towns = { "Split", "Ostia", "Tyre", "Cadiz", "Byblos" }
  local goods = { "salt", "saffron", "wool", "tin", "amber", "wine", "oil" }
  local letters = 0
  for year = 0, 7 do
    local sold = {}
    for deal = 0, 999 do
      local key = towns[deal % 5 + 1] .. "/" .. goods[(deal * 3 + year) % 7 + 1]
      sold[key] = (sold[key] or 0) + deal % 13
    end
    local parts = {}
    for week = 0, 9 do
      for key, count in pairs(sold) do parts[#parts + 1] = "week " .. week .. ": " .. key .. " sold " .. count .. "; " end
    end
    letters = letters + #table.concat(parts)
  end
  return letters
end
