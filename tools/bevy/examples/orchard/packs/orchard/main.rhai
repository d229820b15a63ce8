const PRICE = 3;

on("pack.init", || { plant(1); plant(2); });

on("tree.ripened", |ev| {
    print(`${ev.tree} has an apple`);
    emit("orchard:sold", #{ coins: PRICE });
});
