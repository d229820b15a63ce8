// A task is a plain function that can wait. While the pedlar waits for
// your answer, change his next line: he goes on with the new one.

fn visit(price) {
    task::wait(1);
    announce(`A pedlar: "Three planks, for ${price} gold? Press Y or N."`);
    let answer = task::wait_for("pedlar:answer");
    if answer.yes && gold() >= price {
        add_gold(-price);
        give("base:plank", 3);
        announce("A pleasure!");
    } else {
        announce("Some other day, then.");
    }
    task::wait(8);
    emit("pedlar:gone");
}

on("pack.init", || task::start("visit", visit, [5]));
on("pedlar:gone", || task::start("visit", visit, [random::int(3, 9)]));

action("yes", "Takes the offer", || emit("pedlar:answer", #{ yes: true }));
action("no", "Turns it down", || emit("pedlar:answer", #{ yes: false }));
bind("Y", "yes");
bind("N", "no");
