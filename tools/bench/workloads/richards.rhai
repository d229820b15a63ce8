// Martin Richards's simulation of an operating system: six tasks that pass packets to one another.
// A task is known by its index, since records cannot refer to one another.
const IDLER = 0;
const WORKER = 1;
const HANDLER_A = 2;
const HANDLER_B = 3;
const DEVICE_A = 4;
const DEVICE_B = 5;
const NOBODY = -1;

fn packet(peer, is_work) { #{ peer: peer, is_work: is_work, at: 0, data: [0, 0, 0, 0] } }

fn add_task(priority, inbox, state, run) {
    this.tasks.push(#{
        next: this.tasks.len() - 1, priority: priority, inbox: inbox, state: state, run: run,
        is_held: false, is_waiting: priority > 0,
    });
}

fn is_blocked() { this.is_held || this.is_waiting && this.inbox.is_empty() }

fn next_packet() {
    if !this.is_waiting { return; }
    this.is_waiting = false;
    this.inbox.shift()
}

fn wait() {
    this.tasks[this.current].is_waiting = true;
    this.current
}

fn hold() {
    this.holds += 1;
    this.tasks[this.current].is_held = true;
    this.tasks[this.current].next
}

fn more_urgent(task) { if this.tasks[task].priority > this.tasks[this.current].priority { task } else { this.current } }

fn release(task) {
    this.tasks[task].is_held = false;
    this.more_urgent(task)
}

fn send(packet) {
    let to = packet.peer;
    this.sent += 1;
    packet.peer = this.current;
    this.tasks[to].inbox.push(packet);
    if this.tasks[to].inbox.len() == 1 { this.more_urgent(to) } else { this.current }
}

fn idle(packet) {
    this.tasks[IDLER].state.turns -= 1;
    if this.tasks[IDLER].state.turns == 0 { return this.hold(); }
    let dice = this.tasks[IDLER].state.dice * 75 % 65537;
    this.tasks[IDLER].state.dice = dice;
    this.release(if dice % 2 == 0 { DEVICE_A } else { DEVICE_B })
}

fn fill(packet) {
    this.handler = HANDLER_A + HANDLER_B - this.handler;
    packet.peer = this.handler;
    packet.at = 0;
    for i in 0..4 {
        this.letter = this.letter % 26 + 1;
        packet.data[i] = 64 + this.letter;
    }
    packet
}

fn produce(packet) { if packet == () { this.wait() } else { this.send(this.tasks[WORKER].state.fill(packet)) } }

fn outgoing(packet) {
    if packet != () {
        if packet.is_work { this.work.push(packet); } else { this.spare.push(packet); }
    }
    if this.work.is_empty() { return; }
    let at = this.work[0].at;
    if at == 4 { return this.work.shift(); }
    if this.spare.is_empty() { return; }
    let carrier = this.spare.shift();
    carrier.at = this.work[0].data[at];
    this.work[0].at += 1;
    carrier
}

fn handle(packet) {
    let out = this.tasks[this.current].state.outgoing(packet);
    if out == () { this.wait() } else { this.send(out) }
}

fn transmit(packet) {
    if packet != () {
        this.tasks[this.current].state.pending = packet;
        return this.hold();
    }
    let pending = this.tasks[this.current].state.pending;
    if pending == () { return this.wait(); }
    this.tasks[this.current].state.pending = ();
    this.send(pending)
}

fn schedule() {
    this.current = DEVICE_B;
    while this.current != NOBODY {
        let current = this.current;
        if this.tasks[current].is_blocked() {
            this.current = this.tasks[current].next;
        } else {
            this.current = this.call(this.tasks[current].run, this.tasks[current].next_packet());
        }
    }
}

fn work() {
    let system = #{ tasks: [], current: NOBODY, sent: 0, holds: 0 };
    let three = |peer| [packet(peer, false), packet(peer, false), packet(peer, false)];
    system.add_task(0, [], #{ turns: 1000, dice: 1 }, idle);
    system.add_task(1000, [packet(WORKER, true), packet(WORKER, true)], #{ handler: HANDLER_A, letter: 0 }, produce);
    system.add_task(2000, three.call(DEVICE_A), #{ work: [], spare: [] }, handle);
    system.add_task(3000, three.call(DEVICE_B), #{ work: [], spare: [] }, handle);
    system.add_task(4000, [], #{ pending: () }, transmit);
    system.add_task(5000, [], #{ pending: () }, transmit);
    system.schedule();
    system.sent * 10000 + system.holds
}
