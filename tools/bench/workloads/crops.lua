function work()
  local plots = {}
  for i = 0, 399 do plots[#plots + 1] = { growth = 0, water = i % 9, rate = 1 + i % 4, ripe = false } end
  local harvest = 0
  for _ = 1, 50 do
    for i = 1, #plots do
      local plot = plots[i]
      if plot.ripe then
        plot.growth = 0
        plot.ripe = false
      elseif plot.water > 0 then
        plot.water = plot.water - 1
        plot.growth = plot.growth + plot.rate
        plot.ripe = plot.growth >= 12
      else
        plot.water = 5
      end
    end
    for _, plot in ipairs(plots) do
      if plot.ripe then harvest = harvest + plot.growth + plot.water end
    end
  end
  return harvest
end
