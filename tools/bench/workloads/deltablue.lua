local REQUIRED, PREFERRED, STRONG_DEFAULT, NORMAL, WEAKEST = 0, 2, 3, 4, 6
local remove, max, floor = table.remove, math.max, math.floor

local Variable = {}
Variable.__index = Variable

function Variable:gives_way(strength, mark) return self.mark ~= mark and strength < self.strength end

function Variable:is_known(mark) return self.mark == mark or self.stays or not self.source end

function Variable:add_consumers(open)
  local source = self.source
  for _, constraint in ipairs(self.constraints) do
    if constraint ~= source and constraint.output then open[#open + 1] = constraint end
  end
end

local Constraint = {}
Constraint.__index = Constraint

function Constraint:direct(input, output)
  self.input = input
  self.output = output
end

function Constraint:choose_method(mark)
  local first, second = self.first, self.second
  local input, output = first, second
  if not second or second.mark == mark or first.mark ~= mark and first.strength > second.strength then
    input, output = second, first
  end
  if output:gives_way(self.strength, mark) then self:direct(input, output) else self:direct(false, false) end
end

function Constraint:execute()
  if self.kind == "equal" then
    self.output.value = self.input.value
  elseif self.kind == "scale" then
    local value, scale, offset = self.input.value, self.scale.value, self.offset.value
    self.output.value = self.output == self.second and value * scale + offset or floor((value - offset) / scale)
  end
end

function Constraint:recalculate()
  local strength, stays = self.strength, self.kind ~= "edit"
  if self.input then
    strength = max(strength, self.input.strength)
    stays = self.input.stays
  end
  if self.scale then stays = stays and self.scale.stays and self.offset.stays end
  self.output.strength = strength
  self.output.stays = stays
  if stays then self:execute() end
end

function Constraint:satisfy(mark)
  self:choose_method(mark)
  local output = self.output
  if not output then return false end
  if self.input then self.input.mark = mark end
  local overridden = output.source
  if overridden then overridden:direct(false, false) end
  output.source = self
  local open = { self }
  while #open > 0 do
    local next = remove(open)
    next:recalculate()
    next.output:add_consumers(open)
  end
  output.mark = mark
  return overridden
end

local Planner = {}
Planner.__index = Planner

local function new_planner() return setmetatable({ variables = {}, mark = 0 }, Planner) end

function Planner:variable(value)
  local variable = { value = value, constraints = {}, source = false, mark = 0, strength = WEAKEST, stays = true }
  self.variables[#self.variables + 1] = variable
  return setmetatable(variable, Variable)
end

function Planner:constrain(kind, strength, first, second, scale, offset)
  local constraint = setmetatable({
    kind = kind, strength = strength, first = first, second = second, scale = scale, offset = offset,
    input = false, output = false,
  }, Constraint)
  for _, variable in ipairs({ first, second, scale, offset }) do
    if variable then variable.constraints[#variable.constraints + 1] = constraint end
  end
  self:add(constraint)
  return constraint
end

function Planner:new_mark()
  self.mark = self.mark + 1
  return self.mark
end

function Planner:add(constraint)
  local mark = self:new_mark()
  while constraint do constraint = constraint:satisfy(mark) end
end

function Planner:withdraw(constraint)
  local output = constraint.output
  remove(constraint.first.constraints)
  if not output then return end
  constraint:direct(false, false)
  output.source = false
  output.strength = WEAKEST
  output.stays = true
  local unsatisfied, open = {}, { output }
  while #open > 0 do
    local variable = remove(open)
    for _, other in ipairs(variable.constraints) do
      if not other.output then
        unsatisfied[#unsatisfied + 1] = other
      elseif other ~= variable.source then
        other:recalculate()
        open[#open + 1] = other.output
      end
    end
  end
  for strength = REQUIRED, WEAKEST - 1 do
    for _, other in ipairs(unsatisfied) do
      if other.strength == strength and not other.output then self:add(other) end
    end
  end
end

function Planner:plan(edit)
  local mark, steps, open = self:new_mark(), {}, { edit }
  while #open > 0 do
    local constraint = remove(open)
    local input, output = constraint.input, constraint.output
    if output.mark ~= mark and (not input or input:is_known(mark)) then
      steps[#steps + 1] = constraint
      output.mark = mark
      output:add_consumers(open)
    end
  end
  return steps
end

function Planner:change(variable, value, times)
  local edit = self:constrain("edit", PREFERRED, variable, false, false, false)
  local steps = self:plan(edit)
  for time = 0, times - 1 do
    variable.value = value + time * 10
    for _, constraint in ipairs(steps) do constraint:execute() end
  end
  self:withdraw(edit)
end

local function chain(length)
  local planner = new_planner()
  local first = planner:variable(0)
  local last = first
  for _ = 1, length do
    local next = planner:variable(0)
    planner:constrain("equal", REQUIRED, last, next, false, false)
    last = next
  end
  planner:constrain("stay", STRONG_DEFAULT, last, false, false, false)
  planner:change(first, 7, 100)
  return last.value
end

local function projection(pairs)
  local planner = new_planner()
  local scale, offset = planner:variable(10), planner:variable(1000)
  local source, scaled
  for i = 1, pairs do
    source = planner:variable(i)
    planner:constrain("stay", NORMAL, source, false, false, false)
    scaled = planner:variable(i)
    planner:constrain("scale", REQUIRED, source, scaled, scale, offset)
  end
  planner:change(source, 17, 10)
  planner:change(scaled, 1050, 10)
  planner:change(scale, 5, 10)
  planner:change(offset, 2000, 10)
  local sum = 0
  for _, variable in ipairs(planner.variables) do sum = sum + variable.value end
  return sum
end

function work() return chain(100) + projection(100) end
