local function filter(items, keep)
  local kept = {}
  for i = 1, #items do
    if keep(items[i]) then kept[#kept + 1] = items[i] end
  end
  return kept
end

local function map(items, change)
  local changed = {}
  for i = 1, #items do changed[i] = change(items[i], i) end
  return changed
end

local function reduce(items, add, sum)
  for i = 1, #items do sum = add(sum, items[i]) end
  return sum
end

local function find(items, fits)
  for i = 1, #items do
    if fits(items[i]) then return items[i] end
  end
end

function work()
  local players = {}
  for id = 0, 599 do players[id + 1] = { id = id, score = id * 7919 % 1009, team = id % 4, level = id % 30 } end
  local total = 0
  for least = 0, 2 do
    for team = 0, 3 do
      local members = filter(players, function(player) return player.team == team and player.level >= least end)
      table.sort(members, function(a, b) return a.score > b.score end)
      local points = map(members, function(player, place) return player.score // place end)
      total = total + reduce(points, function(sum, each) return sum + each end, 0)
      if find(members, function(player) return player.score < 3 end) then total = total + 1 end
      total = total + find(members, function(player) return player.score < 200 end).id
    end
  end
  return total
end
