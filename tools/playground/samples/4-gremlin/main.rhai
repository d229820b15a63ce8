// Each of these buttons tries to harm the game. Press them, and
// watch the console. The farm carries on.

action("hang", "Never returns", || {
    loop {}
});

action("hoard", "Wants all the memory", || {
    let text = "x";
    loop {
        text += text;
    }
});

fn dig(depth) {
    dig(depth + 1) + 1
}
action("recurse", "Wants all the stack", || dig(0));

// The manifest asks for `notes`, and no player has allowed it.
action("snoop", "Writes outside the game", || {
    announce(`Allowed to: ${allowed("notes")}. Trying anyway.`);
    write_note("A gremlin was here.");
});

bind("H", "hang");
bind("M", "hoard");
bind("R", "recurse");
bind("W", "snoop");
