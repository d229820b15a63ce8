// The towers of Hanoi, with each pile a chain of records.
fn put(disk, pile) {
    if this.piles[pile] != () && disk.size >= this.piles[pile].size { throw "a large disk on a small one"; }
    disk.below = this.piles[pile];
    this.piles[pile] = disk;
}

fn lift(pile) {
    let disk = this.piles[pile];
    if disk == () { throw "an empty pile"; }
    this.piles[pile] = disk.below;
    disk.below = ();
    disk
}

fn move_one(from, to) {
    this.put(this.lift(from), to);
    this.moves += 1;
}

fn move_many(disks, from, to) {
    if disks == 1 { return this.move_one(from, to); }
    let spare = 3 - from - to;
    this.move_many(disks - 1, from, spare);
    this.move_one(from, to);
    this.move_many(disks - 1, spare, to);
}

fn work() {
    let game = #{ piles: [(), (), ()], moves: 0 };
    for size in range(13, 0, -1) { game.put(#{ size: size, below: () }, 0); }
    game.move_many(13, 0, 1);
    game.moves
}
