local Game = {}
Game.__index = Game

function Game:put(disk, pile)
  local top = self.piles[pile]
  if top and disk.size >= top.size then error("a large disk on a small one") end
  disk.below = top
  self.piles[pile] = disk
end

function Game:lift(pile)
  local disk = self.piles[pile]
  if not disk then error("an empty pile") end
  self.piles[pile] = disk.below
  disk.below = false
  return disk
end

function Game:move_one(from, to)
  self:put(self:lift(from), to)
  self.moves = self.moves + 1
end

function Game:move_many(disks, from, to)
  if disks == 1 then return self:move_one(from, to) end
  local spare = 6 - from - to
  self:move_many(disks - 1, from, spare)
  self:move_one(from, to)
  self:move_many(disks - 1, spare, to)
end

function work()
  local game = setmetatable({ piles = { false, false, false }, moves = 0 }, Game)
  for size = 13, 1, -1 do game:put({ size = size, below = false }, 1) end
  game:move_many(13, 1, 2)
  return game.moves
end
