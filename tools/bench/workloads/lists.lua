local function chain(length)
  if length == 0 then return nil end
  return { value = length, next = chain(length - 1) }
end

local function total(list)
  if not list.next then return list.value end
  return list.value + total(list.next)
end

local function is_shorter(one, other)
  while other do
    if not one then return true end
    one = one.next
    other = other.next
  end
  return false
end

local function tail(x, y, z)
  if is_shorter(y, x) then return tail(tail(x.next, y, z), tail(y.next, z, x), tail(z.next, x, y)) end
  return z
end

function work() return total(tail(chain(15), chain(10), chain(6))) end
