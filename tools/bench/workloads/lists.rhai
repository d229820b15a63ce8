// Linked lists, walked by loops and by recursion.
fn chain(length) { if length == 0 { () } else { #{ value: length, next: chain(length - 1) } } }

fn total() { if this.next == () { this.value } else { this.value + this.next.total() } }

fn is_shorter(one, other) {
    while other != () {
        if one == () { return true; }
        one = one.next;
        other = other.next;
    }
    false
}

fn tail(x, y, z) {
    if is_shorter(y, x) { tail(tail(x.next, y, z), tail(y.next, z, x), tail(z.next, x, y)) } else { z }
}

fn work() { tail(chain(15), chain(10), chain(6)).total() }
