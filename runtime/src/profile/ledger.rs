//! The counts of a profile: a tree of source lines, each under the regions that it ran in.

use crate::site::Site;
use std::{
    collections::{BTreeMap, HashMap},
    ops::AddAssign,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

/// What adds up from a line to the regions around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub launches: u64,
    pub kernel_time: Duration,
    pub transfer_time: Duration,
    /// The bytes that loops read and wrote.
    pub touched: u64,
    pub to_device: u64,
    pub to_host: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.launches += other.launches;
        self.kernel_time += other.kernel_time;
        self.transfer_time += other.transfer_time;
        self.touched = self.touched.saturating_add(other.touched);
        self.to_device += other.to_device;
        self.to_host += other.to_host;
    }
}

/// The first few distinct texts said of a line.
#[derive(Clone, Default)]
pub(super) struct Remarks(pub Vec<String>);

impl Remarks {
    const LIMIT: usize = 8;

    pub(super) fn add(&mut self, text: &str) {
        if self.0.len() < Self::LIMIT && !self.0.iter().any(|known| known == text) {
            self.0.push(text.to_owned());
        }
    }
}

/// How often one array was copied because it was not present.
#[derive(Clone, Copy, Default)]
pub(super) struct Copies {
    /// The calls that copied it, and the number of the last of them.
    pub calls: u64,
    last_call: Option<u64>,
    pub bytes: u64,
}

#[derive(Clone)]
pub(super) struct Row {
    pub site: Site,
    pub parent: Option<usize>,
    /// How often it ran as a loop, was entered as a region, and moved data.
    pub calls: u64,
    pub visits: u64,
    pub transfers: u64,
    pub counts: Counts,
    pub copies: BTreeMap<String, Copies>,
    pub notes: Remarks,
    pub advice: Remarks,
}

impl Row {
    /// How often the line ran.
    pub(super) fn runs(&self) -> u64 {
        match self.calls.max(self.visits) {
            0 => self.transfers,
            runs => runs,
        }
    }

    pub(super) fn copied(&mut self, name: &str, bytes: u64) {
        let call = Some(self.calls.max(self.visits));
        let copies = self.copies.entry(name.to_owned()).or_default();
        copies.calls += u64::from(copies.last_call != call);
        copies.last_call = call;
        copies.bytes += bytes;
    }
}

#[derive(Clone, Default)]
pub(super) struct Ledger {
    /// In the order of first use, so each after its parent.
    pub rows: Vec<Row>,
    places: HashMap<(Option<usize>, Site), usize>,
}

impl Ledger {
    /// The row of the last site of `path`, under those of the others.
    pub(super) fn row<'a>(&mut self, path: impl Iterator<Item = &'a Site>) -> &mut Row {
        let at = path.fold(None, |parent, &site| {
            Some(*self.places.entry((parent, site)).or_insert_with(|| {
                self.rows.push(Row {
                    site,
                    parent,
                    calls: 0,
                    visits: 0,
                    transfers: 0,
                    counts: Counts::default(),
                    copies: BTreeMap::new(),
                    notes: Remarks::default(),
                    advice: Remarks::default(),
                });
                self.rows.len() - 1
            }))
        });
        &mut self.rows[at.expect("a path is not empty")]
    }

    pub(super) fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.rows.iter().for_each(|row| total += row.counts);
        total
    }
}

#[derive(Clone, Default)]
pub(super) struct Shared(Arc<Mutex<Ledger>>);

impl Shared {
    pub(super) fn lock(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}
