// Functions that the forms call. A program gets those whose names it mentions.

// Hides a value's type from the parser, and makes a copy of it.
fn same(value) { value }
// Shows when an operand is worked out.
fn traced(value) { note(value); value }
// What comparers go by. It cannot fail, since plain Rhai drops a comparer's errors.
fn rank(value) { if type_of(value) == "i64" { value % 5 } else { 0 } }
// Plain Rhai writes to the wrong letter for a negative index.
fn from_the_start(index) { if type_of(index) == "i64" && index < 0 { 1 } else { index } }
// It writes a reversed slice back twice, and finds no letter in `1..=1`.
fn forwards(range) { if range.start >= 0 && range.start < range.end { range } else { -1..9999 } }
// It drops a write to the bits of a blob's byte, so no blob stands in for an array.
fn mistyped(value) { if type_of(value) == "blob" { value.len() } else { value } }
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
