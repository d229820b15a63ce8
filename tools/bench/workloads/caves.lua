function work()
  local size, cells = 40, {}
  for y = 0, size - 1 do
    local row = {}
    for x = 0, size - 1 do row[#row + 1] = (x * x * 7 + y * 31 + x * y) % 11 < 5 and 1 or 0 end
    cells[#cells + 1] = row
  end
  local rock = 0
  for _ = 1, 5 do
    local next = {}
    for y = 1, size do
      local row = {}
      for x = 1, size do
        local around = 0
        for ny = y - 1, y + 1 do
          for nx = x - 1, x + 1 do
            if nx < 1 or ny < 1 or nx > size or ny > size then around = around + 1 else around = around + cells[ny][nx] end
          end
        end
        if around >= 5 then row[x] = 1; rock = rock + 1 else row[x] = 0 end
      end
      next[y] = row
    end
    cells = next
  end
  return rock
end
