// 1. Press "sell" three times. The third turnip pays nothing.
// 2. Mend the line below: it should say `bonus = 5`.
// 3. Press Replay. The same presses run again, on your new code.

fn price(sold) {
    let bonus = 0;
    if sold % 3 == 0 {
        bonus = -3;
    }
    3 + bonus
}

define("item", #{ id: "turnip", name: "Turnip" });
on("pack.init", || give("stall:turnip", 9));

action("sell", "Sells a turnip", || {
    if !take("stall:turnip", 1) {
        return announce("You are sold out.");
    }
    let paid = price(store::update("sold", 0, |sold| sold + 1));
    add_gold(paid);
    announce(`Sold a turnip for ${paid} gold.`);
});
bind("X", "sell");
