// Strings as keys, and a report that is built piece by piece.
fn work() {
    let towns = ["Split", "Ostia", "Tyre", "Cadiz", "Byblos"];
    let goods = ["salt", "saffron", "wool", "tin", "amber", "wine", "oil"];
    let letters = 0;
    for year in 0..8 {
        let sold = #{};
        for deal in 0..1000 {
            let key = towns[deal % 5] + "/" + goods[(deal * 3 + year) % 7];
            sold[key] = (sold[key] ?? 0) + deal % 13;
        }
        let report = "";
        for week in 0..10 {
            for key in sold.keys() { report += `week ${week}: ${key} sold ${sold[key]}; `; }
        }
        letters += report.len();
    }
    letters
}
