//! A made-up detector and event, shaped like the real ones.

use super::{
    CablingMap, Event,
    cabling::{SLOTS, UNCONNECTED, slot},
};
use crate::splitmix::mix;

const BOARDS: u8 = 108;
/// Links above this one are connected to nothing.
const LINKS: u32 = 34;

/// Modules are dealt out in turn to the barrel's four layers and the endcaps' two panels.
fn detector_id(module: u32) -> u32 {
    match module % 6 {
        layer @ 0..4 => (1 << 28) | (1 << 25) | ((layer + 1) << 20) | ((1 + module / 6 % 8) << 2),
        panel => (1 << 28) | (2 << 25) | ((panel - 3) << 10) | ((1 + module / 6 % 8) << 2),
    }
}

/// Each module has two links of eight chips.
fn module_of(fed: u8, link: u32) -> u32 {
    (u32::from(fed) * LINKS + link - 1) / 2
}

fn cabling() -> CablingMap {
    let [fed, link, roc, raw, chip, module] = std::array::from_fn(|_| vec![0; SLOTS]);
    let size = slot(BOARDS - 1, 48, 8) as u32;
    let mut map = CablingMap { fed, link, roc, raw, chip, module, bad: vec![0; SLOTS], size };
    for (fed, link) in (0..BOARDS).flat_map(|fed| (1..=48).map(move |link| (fed, link))) {
        for roc in 1..=8 {
            let at = slot(fed, link, roc);
            (map.fed[at], map.link[at], map.roc[at]) = (1200 + u32::from(fed), link, roc);
            if link <= LINKS {
                map.module[at] = module_of(fed, link);
                map.raw[at] = detector_id(map.module[at]);
                map.chip[at] = (link - 1) % 2 * 8 + roc - 1;
                map.bad[at] = mix(at as u64).is_multiple_of(100).into();
            } else {
                (map.raw[at], map.bad[at]) = (UNCONNECTED, 1);
            }
        }
    }
    map
}

impl Event {
    /// An event of `pairs` pairs of words, with hits in every kind of module and no errors.
    pub fn synthetic(pairs: usize) -> Self {
        let links = usize::from(BOARDS) * LINKS as usize;
        let source = |pair: usize| {
            let link = (pair * links / pairs) as u32;
            ((link / LINKS) as u8, 1 + link % LINKS)
        };
        let word = |g: usize| {
            let (fed, link) = source(g / 2);
            let random = |field: u64, below: u64| (mix((field << 32) + g as u64) % below) as u32;
            let (row, column) = (random(1, 80), random(2, 52));
            let pixel = match module_of(fed, link) % 6 {
                0 => (column << 15) | (row << 8),
                _ => ((column / 2) << 16) | ((2 * (80 - row) + column % 2) << 8),
            };
            let hit = (link << 26) | ((1 + random(3, 8)) << 21) | pixel | random(4, 256);
            if random(5, 800) == 0 { 0 } else { hit }
        };
        let feds = (0..pairs).map(|pair| source(pair).0).collect();
        Self { map: cabling(), words: (0..2 * pairs).map(word).collect(), feds }
    }
}
