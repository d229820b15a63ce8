// DeltaBlue, the incremental solver of constraints, on a chain of equal variables and on scaled pairs.
// Variables and constraints are known by their indexes, since records cannot refer to one another.
const REQUIRED = 0;
const PREFERRED = 2;
const STRONG_DEFAULT = 3;
const NORMAL = 4;
const WEAKEST = 6;
const NONE = -1;

fn planner() { #{ variables: [], constraints: [], mark: 0 } }

fn variable(value) {
    this.variables.push(#{ value: value, constraints: [], source: NONE, mark: 0, strength: WEAKEST, stays: true });
    this.variables.len() - 1
}

// A constraint on one variable has NONE for its second.
fn constrain(kind, strength, first, second, scale, offset) {
    let id = this.constraints.len();
    this.constraints.push(#{
        kind: kind, strength: strength, first: first, second: second, scale: scale, offset: offset,
        input: NONE, output: NONE,
    });
    for variable in [first, second, scale, offset] {
        if variable != NONE { this.variables[variable].constraints.push(id); }
    }
    this.add(id);
    id
}

fn new_mark() { this.mark += 1; this.mark }

fn gives_way(strength, mark) { this.mark != mark && strength < this.strength }

fn direct(input, output) { this.input = input; this.output = output; }

fn choose_method(id, mark) {
    let first = this.constraints[id].first;
    let second = this.constraints[id].second;
    let strength = this.constraints[id].strength;
    let first_is_weaker = second == NONE || this.variables[second].mark == mark
        || this.variables[first].mark != mark && this.variables[first].strength > this.variables[second].strength;
    let output = if first_is_weaker { first } else { second };
    if this.variables[output].gives_way(strength, mark) {
        this.constraints[id].direct(first + second - output, output);
    } else {
        this.constraints[id].direct(NONE, NONE);
    }
}

fn execute(id) {
    let constraint = this.constraints[id];
    if constraint.kind == "equal" {
        this.variables[constraint.output].value = this.variables[constraint.input].value;
    } else if constraint.kind == "scale" {
        let value = this.variables[constraint.input].value;
        let scale = this.variables[constraint.scale].value;
        let offset = this.variables[constraint.offset].value;
        this.variables[constraint.output].value =
            if constraint.output == constraint.second { value * scale + offset } else { (value - offset) / scale };
    }
}

fn recalculate(id) {
    let constraint = this.constraints[id];
    let strength = constraint.strength;
    let stays = constraint.kind != "edit";
    if constraint.input != NONE {
        strength = max(strength, this.variables[constraint.input].strength);
        stays = this.variables[constraint.input].stays;
    }
    if constraint.scale != NONE {
        stays = stays && this.variables[constraint.scale].stays && this.variables[constraint.offset].stays;
    }
    this.variables[constraint.output].strength = strength;
    this.variables[constraint.output].stays = stays;
    if stays { this.execute(id); }
}

fn add_consumers(variable, open) {
    let source = this.variables[variable].source;
    for id in this.variables[variable].constraints {
        if id != source && this.constraints[id].output != NONE { open.push(id); }
    }
    open
}

// Gives the constraint that has had to give way.
fn satisfy(id, mark) {
    this.choose_method(id, mark);
    let constraint = this.constraints[id];
    if constraint.output == NONE { return NONE; }
    if constraint.input != NONE { this.variables[constraint.input].mark = mark; }
    let overridden = this.variables[constraint.output].source;
    if overridden != NONE { this.constraints[overridden].direct(NONE, NONE); }
    this.variables[constraint.output].source = id;
    let open = [id];
    while !open.is_empty() {
        let next = open.pop();
        this.recalculate(next);
        open = this.add_consumers(this.constraints[next].output, open);
    }
    this.variables[constraint.output].mark = mark;
    overridden
}

fn add(id) {
    let mark = this.new_mark();
    while id != NONE { id = this.satisfy(id, mark); }
}

// For a constraint on one variable, which was the last to be put on that.
fn withdraw(id) {
    let output = this.constraints[id].output;
    this.variables[this.constraints[id].first].constraints.pop();
    if output == NONE { return; }
    this.constraints[id].direct(NONE, NONE);
    this.variables[output].source = NONE;
    this.variables[output].strength = WEAKEST;
    this.variables[output].stays = true;
    let unsatisfied = [];
    let open = [output];
    while !open.is_empty() {
        let variable = open.pop();
        for other in this.variables[variable].constraints {
            if this.constraints[other].output == NONE {
                unsatisfied.push(other);
            } else if other != this.variables[variable].source {
                this.recalculate(other);
                open.push(this.constraints[other].output);
            }
        }
    }
    for strength in REQUIRED..WEAKEST {
        for other in unsatisfied {
            if this.constraints[other].strength == strength && this.constraints[other].output == NONE { this.add(other); }
        }
    }
}

fn is_known(mark) { this.mark == mark || this.stays || this.source == NONE }

fn plan(edit) {
    let mark = this.new_mark();
    let steps = [];
    let open = [edit];
    while !open.is_empty() {
        let id = open.pop();
        let input = this.constraints[id].input;
        let output = this.constraints[id].output;
        if this.variables[output].mark != mark && (input == NONE || this.variables[input].is_known(mark)) {
            steps.push(id);
            this.variables[output].mark = mark;
            open = this.add_consumers(output, open);
        }
    }
    steps
}

fn change(variable, value, times) {
    let edit = this.constrain("edit", PREFERRED, variable, NONE, NONE, NONE);
    let steps = this.plan(edit);
    for time in 0..times {
        this.variables[variable].value = value + time * 10;
        for id in steps { this.execute(id); }
    }
    this.withdraw(edit);
}

fn chain(length) {
    let planner = planner();
    let last = planner.variable(0);
    for i in 0..length {
        let next = planner.variable(0);
        planner.constrain("equal", REQUIRED, last, next, NONE, NONE);
        last = next;
    }
    planner.constrain("stay", STRONG_DEFAULT, last, NONE, NONE, NONE);
    planner.change(0, 7, 100);
    planner.variables[last].value
}

fn projection(pairs) {
    let planner = planner();
    let scale = planner.variable(10);
    let offset = planner.variable(1000);
    let source = NONE;
    for i in 1..=pairs {
        source = planner.variable(i);
        planner.constrain("stay", NORMAL, source, NONE, NONE, NONE);
        planner.constrain("scale", REQUIRED, source, planner.variable(i), scale, offset);
    }
    planner.change(source, 17, 10);
    planner.change(source + 1, 1050, 10);
    planner.change(scale, 5, 10);
    planner.change(offset, 2000, 10);
    let sum = 0;
    for variable in planner.variables { sum += variable.value; }
    sum
}

fn work() { chain(100) + projection(100) }
