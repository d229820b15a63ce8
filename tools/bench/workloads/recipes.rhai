// Constant tables, read from functions.
const PRICES = #{ wood: 2, ore: 5, coal: 3, hide: 4, flax: 1 };
const RECIPES = #{
    plank: [#{ item: "wood", count: 2 }],
    ingot: [#{ item: "ore", count: 2 }, #{ item: "coal", count: 1 }],
    rope: [#{ item: "flax", count: 3 }],
    axe: [#{ item: "ingot", count: 2 }, #{ item: "plank", count: 1 }],
    bow: [#{ item: "plank", count: 2 }, #{ item: "rope", count: 1 }, #{ item: "hide", count: 1 }],
    cart: [#{ item: "plank", count: 8 }, #{ item: "ingot", count: 3 }, #{ item: "rope", count: 2 }],
};
const ORDERS = ["axe", "rope", "cart", "wood", "bow", "ingot", "cart"];

fn cost(item) {
    if item in PRICES { return PRICES[item]; }
    let sum = 0;
    for part in RECIPES[item] { sum += part.count * cost(part.item); }
    sum
}

fn work() {
    let total = 0;
    for order in 0..5000 { total += cost(ORDERS[order % ORDERS.len()]); }
    total
}
