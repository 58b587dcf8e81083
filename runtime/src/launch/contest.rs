//! The rules by which a loop's schedules take turns, and one wins. Entrant 0 is the model's choice.

use crate::queue::Lap;

/// The launches that each entrant gets.
const ROUNDS: usize = 3;
/// A rival must take at most this share of the time of the model's choice.
const MARGIN: f32 = 0.97;
/// One that has always taken this many times as long as another, and so many milliseconds more, gets
/// no further turn. A kernel's first launch finds the caches cold.
const HOPELESS: (f32, f32) = (1.05, 0.02);

/// For each entrant, the times of its launches.
pub(super) struct Contest(Vec<Vec<Lap>>);

/// The times that are known, from the shortest.
fn times(laps: &[Lap]) -> Vec<f32> {
    let mut times: Vec<f32> = laps.iter().filter_map(Lap::milliseconds).collect();
    times.sort_by(f32::total_cmp);
    times
}

impl Contest {
    pub(super) fn new(entrants: usize) -> Self {
        Self(vec![Vec::new(); entrants])
    }

    fn shortest(&self, entrant: usize) -> Option<f32> {
        times(&self.0[entrant]).first().copied()
    }

    /// The entrant that the next launch is to time, if any still needs that.
    pub(super) fn next(&self) -> Option<usize> {
        let entrants = 0..self.0.len();
        let best = entrants.clone().filter_map(|it| self.shortest(it)).fold(f32::MAX, f32::min);
        let is_near =
            |it: usize| self.shortest(it).is_none_or(|own| own < HOPELESS.0 * best + HOPELESS.1);
        // The model's choice needs no more turns if it is alone, and one slow launch must not count against it.
        (self.0[0].is_empty() || (1..self.0.len()).any(is_near)).then_some(())?;
        let has_hope = |&it: &usize| it == 0 && self.0[0].len() < 2 || is_near(it);
        let open = entrants.filter(|&it| self.0[it].len() < ROUNDS).filter(has_hope);
        open.min_by_key(|&it| self.0[it].len())
    }

    pub(super) fn add(&mut self, entrant: usize, lap: Lap) {
        self.0[entrant].push(lap);
    }

    /// The fastest entrant, once all times are in. A rival's median must beat the shortest time of the
    /// model's choice, so that noise and launches of uneven work seldom unseat that.
    pub(super) fn winner(&self) -> Option<usize> {
        if self.next().is_some() || self.0.iter().flatten().any(|it| it.milliseconds().is_none()) {
            return None;
        }
        let bar = MARGIN * self.shortest(0)?;
        let medians = self.0.iter().map(|laps| times(laps)[laps.len() / 2]);
        let faster = medians.enumerate().filter(|it| it.1 < bar);
        Some(faster.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |it| it.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs a contest in which each entrant takes these times in turn. Returns the winner and the order.
    fn run(times: &[[f32; ROUNDS]]) -> (usize, Vec<usize>) {
        let (mut contest, mut order) = (Contest::new(times.len()), Vec::new());
        while let Some(entrant) = contest.next() {
            assert_eq!(contest.winner(), None);
            let lap = Lap::default();
            lap.finish(times[entrant][contest.0[entrant].len()]);
            contest.add(entrant, lap);
            order.push(entrant);
        }
        (contest.winner().unwrap(), order)
    }

    #[test]
    fn the_fastest_wins_and_a_hopeless_rival_runs_once() {
        let (winner, order) = run(&[[1.0; 3], [9.0; 3], [0.9; 3], [0.8; 3]]);
        assert_eq!((winner, order), (3, vec![0, 1, 2, 3, 0, 3, 3]));
    }

    #[test]
    fn a_clear_lead_of_the_model_ends_it_after_one_round() {
        assert_eq!(run(&[[1.0; 3], [2.0; 3], [1.5; 3]]), (0, vec![0, 1, 2]));
    }

    #[test]
    fn noise_does_not_unseat_the_model() {
        assert_eq!(run(&[[1.0; 3], [0.99; 3]]).0, 0);
        assert_eq!(run(&[[1.0; 3], [1.1, 0.7, 1.1]]).0, 0);
        assert_eq!(run(&[[9.0, 1.0, 1.0], [1.2; 3]]).0, 0);
    }

    #[test]
    fn turns_go_on_while_the_device_is_behind() {
        let (mut contest, mut laps) = (Contest::new(2), Vec::new());
        while let Some(entrant) = contest.next() {
            contest.add(entrant, laps.push_mut((entrant, Lap::default())).1.clone());
        }
        assert_eq!((laps.len(), contest.winner()), (2 * ROUNDS, None));
        laps.iter().for_each(|(entrant, lap)| lap.finish([2.0, 1.0][*entrant]));
        assert_eq!(contest.winner(), Some(1));
    }
}
