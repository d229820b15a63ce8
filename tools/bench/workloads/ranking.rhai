// The library's callbacks: filter, sort, map, reduce, some and find.
fn work() {
    let players = [];
    for id in 0..600 { players.push(#{ id: id, score: id * 7919 % 1009, team: id % 4, level: id % 30 }); }
    let total = 0;
    for least in 0..3 {
        for team in 0..4 {
            let members = players.filter(|player| player.team == team && player.level >= least);
            members.sort(|a, b| b.score - a.score);
            let points = members.map(|player, place| player.score / (place + 1));
            total += points.reduce(|sum, each| sum + each, 0);
            if members.some(|player| player.score < 3) { total += 1; }
            total += members.find(|player| player.score < 200).id;
        }
    }
    total
}
