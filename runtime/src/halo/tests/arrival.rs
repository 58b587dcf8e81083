//! Messages that arrive in an order that the test chooses.

use super::{
    Grid, on_both_devices,
    oracle::{Case, Kind},
};
use crate::{
    Device, device,
    halo::{
        Box3, Ranks,
        ranks::{
            GREETING, Label, Traffic, Transport,
            threads::{Thread, spawn},
        },
    },
    profile,
};
use std::{collections::VecDeque, iter::once};

const PEERS: usize = 36;
const KINDS: [Kind; 2] = [Kind::Fill { faces_only: false }, Kind::Sum { into: [0; 3] }];

/// The messages that each call of `arrivals` reports. The first two calls are the polls at the start.
type Script = VecDeque<Vec<usize>>;

struct Scripted(Thread, Script);

impl Transport for Scripted {
    fn rank(&self) -> usize {
        self.0.rank()
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn gather(&self, value: u64) -> Vec<u64> {
        self.0.gather(value)
    }

    fn traffic(&self, label: Label) -> Box<dyn Traffic> {
        let inner = self.0.traffic(label);
        if label == GREETING {
            return inner;
        }
        Box::new(HeldBack { inner, script: self.1.clone(), receives: Vec::new() })
    }

    fn abort(&self, message: &str) -> ! {
        self.0.abort(message)
    }
}

/// Posts a receive only when its turn comes, so that its memory is not written before.
struct HeldBack {
    inner: Box<dyn Traffic>,
    script: Script,
    receives: Vec<(usize, *mut [u8])>,
}

impl Traffic for HeldBack {
    unsafe fn receive(&mut self, peer: usize, to: *mut [u8]) {
        self.receives.push((peer, to));
    }

    unsafe fn send(&mut self, peer: usize, from: *const [u8]) {
        // SAFETY: the caller's promise.
        unsafe { self.inner.send(peer, from) }
    }

    fn arrivals(&mut self, _: bool) -> Result<Vec<usize>, usize> {
        let mut due = self.script.pop_front().unwrap_or_default();
        due.retain(|&number| number < self.receives.len());
        for &(peer, to) in due.iter().map(|&number| &self.receives[number]) {
            // SAFETY: the promise of the caller of `receive`.
            unsafe { self.inner.receive(peer, to) };
        }
        while !self.inner.arrivals(true)?.is_empty() {}
        Ok(due)
    }

    fn finish_sends(&mut self) {
        assert!(self.script.is_empty());
        self.inner.finish_sends();
    }
}

/// Rank 0 has a slab, and each other rank a small box that stands on it.
fn star(kind: Kind) -> Case {
    let [slab, roof] = [0, 2].map(|z| Box3::of_size([18, 18, 2]).shifted([0, 0, z]));
    Case {
        domain: slab.hull(roof),
        periodic: [false; 3],
        boxes: once(slab).chain(roof.split(3)).zip(0..).collect(),
        stored: ([2; 3], 2),
        ghosts: [2; 3],
        components: 0..2,
        kind,
    }
}

/// Checks a fill and a sum in which rank 0 follows the script, and unpacks in so many launches.
fn arrive(script: impl IntoIterator<Item = Vec<usize>>, threshold: usize, unpacks: u64) {
    let script: Script = script.into_iter().collect();
    on_both_devices(|| {
        spawn(PEERS + 1, |thread| {
            let ranks = match thread.rank() {
                0 => Ranks::over(Scripted(thread, script.clone())),
                _ => Ranks::over(thread),
            };
            for case in KINDS.map(star) {
                let mut array = case.array(&ranks);
                let cost = profile(|| case.run(&mut array, threshold));
                case.check(&array);
                if ranks.rank() == 0 && device() == Device::Emulated {
                    // The cells of a new batch are counted by a launch of their own.
                    assert_eq!(cost.launches(), 2 * (1 + unpacks));
                }
            }
        });
    });
}

#[test]
fn the_known_grids_are_right_when_every_rank_gets_its_messages_out_of_order() {
    for order in [[2, 1, 0], [1, 2, 0]] {
        let script: Script = [vec![], vec![]].into_iter().chain(order.map(|it| vec![it])).collect();
        let rank = |thread| {
            let ranks = Ranks::over(Scripted(thread, script.clone()));
            for (grid, ghosts, count) in Grid::KNOWN {
                let (domain, periodic, ghosts) = (grid.domain(), grid.periodic, [ghosts; 3]);
                for kind in KINDS {
                    let boxes = grid.layout(&ranks).boxes().to_vec();
                    let (stored, components) = ((ghosts, count), 0..count);
                    let case = Case { domain, periodic, boxes, stored, ghosts, components, kind };
                    let mut array = case.array(&ranks);
                    case.run(&mut array, 0);
                    case.check(&array);
                }
            }
        };
        on_both_devices(|| _ = spawn(4, rank));
    }
}

fn every_second(first: usize) -> Vec<usize> {
    (first..PEERS).step_by(2).rev().collect()
}

#[test]
fn every_second_message_first_overflows_the_table_of_ranges() {
    arrive([vec![], vec![], every_second(1), every_second(0)], 0, 4);
}

#[test]
fn messages_that_the_polls_completed_are_unpacked_first_and_together() {
    arrive([vec![7, 5], vec![6, 4, 0, 1, 2, 3], (8..PEERS).collect()], 0, 2);
    arrive([every_second(0), every_second(1)], 0, 1);
}

#[test]
fn messages_may_arrive_one_by_one_and_backwards() {
    let backwards = (0..PEERS).rev().map(|number| vec![number]);
    arrive([vec![], vec![]].into_iter().chain(backwards), 0, PEERS as u64);
}

#[test]
fn below_the_threshold_one_launch_unpacks_everything() {
    arrive([vec![], every_second(1), every_second(0)], usize::MAX, 1);
}
