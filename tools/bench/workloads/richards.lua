local IDLER, WORKER, HANDLER_A, HANDLER_B, DEVICE_A, DEVICE_B = 1, 2, 3, 4, 5, 6
local remove = table.remove

local function packet(peer, is_work) return { peer = peer, is_work = is_work, at = 0, data = { 0, 0, 0, 0 } } end

local Task = {}
Task.__index = Task

function Task:is_blocked() return self.is_held or self.is_waiting and #self.inbox == 0 end

function Task:next_packet()
  if not self.is_waiting then return nil end
  self.is_waiting = false
  return remove(self.inbox, 1)
end

local System = {}
System.__index = System

function System:add_task(priority, inbox, state, run)
  local id = #self.tasks + 1
  self.tasks[id] = setmetatable({
    id = id, next = self.tasks[id - 1], priority = priority, inbox = inbox, state = state, run = run,
    is_held = false, is_waiting = priority > 0,
  }, Task)
end

function System:wait()
  self.current.is_waiting = true
  return self.current
end

function System:hold()
  self.holds = self.holds + 1
  self.current.is_held = true
  return self.current.next
end

function System:more_urgent(task)
  if task.priority > self.current.priority then return task end
  return self.current
end

function System:release(id)
  local task = self.tasks[id]
  task.is_held = false
  return self:more_urgent(task)
end

function System:send(packet)
  local to = self.tasks[packet.peer]
  self.sent = self.sent + 1
  packet.peer = self.current.id
  to.inbox[#to.inbox + 1] = packet
  if #to.inbox == 1 then return self:more_urgent(to) end
  return self.current
end

function System:idle()
  local state = self.current.state
  state.turns = state.turns - 1
  if state.turns == 0 then return self:hold() end
  state.dice = state.dice * 75 % 65537
  return self:release(state.dice % 2 == 0 and DEVICE_A or DEVICE_B)
end

local function fill(state, packet)
  state.handler = HANDLER_A + HANDLER_B - state.handler
  packet.peer = state.handler
  packet.at = 0
  for i = 1, 4 do
    state.letter = state.letter % 26 + 1
    packet.data[i] = 64 + state.letter
  end
  return packet
end

function System:produce(packet)
  if not packet then return self:wait() end
  return self:send(fill(self.current.state, packet))
end

local function outgoing(state, packet)
  if packet then
    local queue = packet.is_work and state.work or state.spare
    queue[#queue + 1] = packet
  end
  local first = state.work[1]
  if not first then return nil end
  if first.at == 4 then return remove(state.work, 1) end
  if #state.spare == 0 then return nil end
  local carrier = remove(state.spare, 1)
  first.at = first.at + 1
  carrier.at = first.data[first.at]
  return carrier
end

function System:handle(packet)
  local out = outgoing(self.current.state, packet)
  if not out then return self:wait() end
  return self:send(out)
end

function System:transmit(packet)
  local state = self.current.state
  if packet then
    state.pending = packet
    return self:hold()
  end
  local pending = state.pending
  if not pending then return self:wait() end
  state.pending = false
  return self:send(pending)
end

function System:schedule()
  self.current = self.tasks[DEVICE_B]
  while self.current do
    local task = self.current
    if task:is_blocked() then self.current = task.next else self.current = task.run(self, task:next_packet()) end
  end
end

function work()
  local system = setmetatable({ tasks = {}, sent = 0, holds = 0 }, System)
  local function three(peer) return { packet(peer, false), packet(peer, false), packet(peer, false) } end
  system:add_task(0, {}, { turns = 1000, dice = 1 }, System.idle)
  system:add_task(1000, { packet(WORKER, true), packet(WORKER, true) }, { handler = HANDLER_A, letter = 0 }, System.produce)
  system:add_task(2000, three(DEVICE_A), { work = {}, spare = {} }, System.handle)
  system:add_task(3000, three(DEVICE_B), { work = {}, spare = {} }, System.handle)
  system:add_task(4000, {}, { pending = false }, System.transmit)
  system:add_task(5000, {}, { pending = false }, System.transmit)
  system:schedule()
  return system.sent * 10000 + system.holds
end
