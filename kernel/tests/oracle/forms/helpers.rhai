// Functions that the forms call. A program gets those whose names it mentions.

// Hides a value's type from the parser, and makes a copy of it.
fn same(value) { value }
// Shows when an operand is worked out.
fn traced(value) { note(value); value }
// What comparers go by. It cannot fail, since plain Rhai drops a comparer's errors.
fn rank(value) { if type_of(value) == "i64" { value % 5 } else { 0 } }
fn is_int(value) { type_of(value) == "i64" }
fn int.sort_of() { "an int" }
fn string.sort_of() { "a string" }
fn array.sort_of() { "an array" }
fn sort_of() { "something else" }
fn sort_of(value) { "an argument" }
fn overwrite(value) { this = value; }
fn exchange(value) { let old = this; this = value; old }
fn spoil(list) { list.push(99); list.len() }
fn read_this() { this }
fn fail_with(value) {
    throw value;
}
fn change_then_fail(value) {
    this = value;
    throw "after the change";
}
fn triangle(n) {
    if n <= 0 { return 0; }
    n + triangle(n - 1)
}
fn fill_down(n) {
    if n > 0 { this.push(n); this.fill_down(n - 1); }
}
fn counter_from(count) {
    |step| { count += step; count }
}
fn composed(outer, inner) {
    |n| outer.call(inner.call(n))
}
