// Open the shop, buy a cider, and click it in your bag.
// Then change its price or its words here. The game does not stop.

define("item", #{
    id: "cider",
    name: "Cider",
    price: 6,
    on_use: || {
        let mugs = store::update("mugs", 0, |mugs| mugs + 1);
        announce(`Cheers! That makes ${mugs}.`);
        if mugs == 2 {
            summon("cider:hen");
        }
    },
});

define("creature", #{ id: "hen", name: "Hen", on_arrive: || announce("A hen wants a sip.") });

// A pack can change what another has defined.
patch("item", "base:bread", |bread| #{ price: bread.price - 1 });

on("pack.init", || summon("base:goat"));
