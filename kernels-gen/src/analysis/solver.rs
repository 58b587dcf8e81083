//! Whether linear inequalities have a solution in integers: Pugh's Omega test.

/// Coefficients, then a constant: their sum with the variables is at least zero.
pub(super) type Row = Vec<i128>;

/// The most rows that a system can grow to.
const MAX_ROWS: usize = 400;

pub(super) fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

fn combine(a: i128, first: &Row, b: i128, second: &Row) -> Option<Row> {
    first
        .iter()
        .zip(second)
        .map(|(x, y)| a.checked_mul(*x)?.checked_add(b.checked_mul(*y)?))
        .collect()
}

enum Tidied {
    Contradiction,
    /// This row is at most zero too.
    Equality(Row),
    Inequalities,
}

/// Divides each row by its gcd, rounding its constant down, and keeps the tightest of parallel rows.
fn tidy(rows: &mut Vec<Row>) -> Tidied {
    let Some(last) = rows.first().map(|row| row.len() - 1) else { return Tidied::Inequalities };
    for row in rows.iter_mut() {
        match row[..last].iter().fold(0, |all, &one| if all == 1 { 1 } else { gcd(all, one) }) {
            0 if row[last] < 0 => return Tidied::Contradiction,
            0 | 1 => {}
            divisor => row.iter_mut().for_each(|entry| *entry = entry.div_euclid(divisor)),
        }
    }
    rows.retain(|row| row[..last].iter().any(|&entry| entry != 0));
    rows.sort_unstable();
    rows.dedup_by(|looser, tighter| looser[..last] == tighter[..last]);
    let mut found = Tidied::Inequalities;
    for row in rows.iter() {
        let opposite = rows.binary_search_by(|other| {
            other[..last].iter().copied().cmp(row[..last].iter().map(|entry| -entry))
        });
        match opposite.map(|other| row[last].saturating_add(rows[other][last])) {
            Ok(..0) => return Tidied::Contradiction,
            Ok(0) => found = Tidied::Equality(row.clone()),
            _ => {}
        }
    }
    found
}

/// Removes one variable by an equality. Euclid's steps on the columns first give it a coefficient of 1.
fn substitute(rows: &mut Vec<Row>, equality: Row) -> Option<()> {
    let last = equality.len() - 1;
    rows.push(equality);
    loop {
        let equality = rows.last()?.clone();
        let pivot =
            (0..last).filter(|&at| equality[at] != 0).min_by_key(|&at| equality[at].abs())?;
        if equality[pivot].abs() == 1 {
            for row in rows.iter_mut().filter(|row| row[pivot] != 0) {
                *row = combine(1, row, -row[pivot].checked_mul(equality[pivot])?, &equality)?;
            }
            return Some(());
        }
        for column in (0..last).filter(|&column| column != pivot) {
            let times = equality[column] / equality[pivot];
            for row in rows.iter_mut() {
                row[column] = row[column].checked_sub(times.checked_mul(row[pivot])?)?;
            }
        }
    }
}

/// The system without `variable`. The dark shadow keeps only points with a whole integer above them.
fn shadow(rows: &[Row], variable: usize, dark: bool) -> Option<Vec<Row>> {
    let mut shadow: Vec<Row> = rows.iter().filter(|row| row[variable] == 0).cloned().collect();
    for lower in rows.iter().filter(|row| row[variable] > 0) {
        for upper in rows.iter().filter(|row| row[variable] < 0) {
            let (a, b) = (lower[variable], -upper[variable]);
            let mut row = combine(b, lower, a, upper)?;
            let constant = row.last_mut()?;
            *constant =
                constant.checked_sub(if dark { (a - 1).checked_mul(b - 1)? } else { 0 })?;
            shadow.push(row);
        }
    }
    (shadow.len() <= MAX_ROWS).then_some(shadow)
}

/// Whether `rows` have an integer solution; nothing if `budget` has too few coefficients left.
pub(super) fn solvable(mut rows: Vec<Row>, budget: &mut usize) -> Option<bool> {
    loop {
        *budget = budget.checked_sub(1 + rows.len() * rows.first().map_or(0, Vec::len))?;
        match tidy(&mut rows) {
            Tidied::Contradiction => return Some(false),
            Tidied::Equality(row) => {
                substitute(&mut rows, row)?;
                continue;
            }
            Tidied::Inequalities if rows.is_empty() => return Some(true),
            Tidied::Inequalities => {}
        }
        let measured = (0..rows[0].len() - 1).filter_map(|variable| {
            let side = |sign: i128| {
                rows.iter()
                    .map(|row| row[variable] * sign)
                    .filter(|&it| it > 0)
                    .fold((0, 0), |(count, most), it| (count + 1, it.max(most)))
            };
            let ((lowers, lower_most), (uppers, upper_most)) = (side(1), side(-1));
            (lowers + uppers > 0).then_some((
                lower_most.min(upper_most).max(1),
                lowers * uppers,
                variable,
                upper_most,
            ))
        });
        let (inexactness, _, variable, upper_most) = measured.min()?;
        if inexactness == 1 {
            rows = shadow(&rows, variable, false)?;
            continue;
        }
        if solvable(shadow(&rows, variable, false)?, budget) == Some(false) {
            return Some(false);
        }
        if solvable(shadow(&rows, variable, true)?, budget)? {
            return Some(true);
        }
        // Any solution left lies just above one of the lower bounds.
        for lower in rows.iter().filter(|row| row[variable] > 0) {
            let a = lower[variable];
            for offset in 0..=(a.checked_mul(upper_most)? - a - upper_most) / upper_most {
                let mut at_least = lower.clone();
                *at_least.last_mut()? -= offset;
                let at_most = at_least.iter().map(|entry| -entry).collect();
                if solvable([&rows[..], &[at_least, at_most]].concat(), budget)? {
                    return Some(true);
                }
            }
        }
        return Some(false);
    }
}
