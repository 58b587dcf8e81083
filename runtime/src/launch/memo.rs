//! The proofs of one loop on one device, and how a launch finds its own.

use super::{Lists, instance::Instance, kernel::Kernels, proof::Proof, with_deep_stack};
use offload_kernels_gen::analysis::{Analysis, ParamRange};
use rustc_hash::FxHashMap;

/// The most proofs for one set of sizes, and for a range of them.
const MAX_PROOFS: (usize, usize) = (256, 64);
/// The launches with new sizes after which a range is first tried.
const PATIENCE: usize = 6;

/// What one instance keeps on one device.
#[derive(Default)]
pub(super) struct Memo {
    places: FxHashMap<Box<[u64]>, usize>,
    proofs: Vec<Proof>,
    /// Those for ranges of sizes, the last used first.
    wide: Vec<Proof>,
    /// The key of the last launch that had no proof, and where in it such launches have differed.
    missed: Vec<u64>,
    drifting: Vec<usize>,
    /// The analyses that were spent on ranges, less those that were spent on single launches since.
    debt: isize,
    /// Whether ranges with tight footprints have been too short, as for a subscript `step % 2`.
    is_loose: bool,
    pub kernels: Kernels,
    pub verdicts: super::index_lists::Verdicts,
}

impl Memo {
    /// The proof for the words of a launch, or why there is none. Unless it may be `wide`, its
    /// footprints are those of this launch alone.
    #[inline]
    pub(super) fn proof(
        &mut self,
        instance: &Instance,
        Lists { words, key, .. }: &mut Lists,
        wide: bool,
    ) -> Result<(&mut Proof, &mut Kernels), String> {
        key.clear();
        key.extend(instance.analysis.key.iter().map(|&(word, mask)| words[word] & mask));
        let known = self.places.get(&key[..]).copied();
        // A ragged nest keeps its proof, as with another its rows would be counted again.
        let stays = known.is_some_and(|at| self.proofs[at].findings.extents.contains(&None));
        let admits = |proof: &Proof| proof.limits.iter().all(|limit| limit.admits(words));
        if wide
            && !stays
            && let Some(at) = self.wide.iter().position(admits)
        {
            self.wide[..=at].rotate_right(1);
            return Ok((&mut self.wide[0], &mut self.kernels));
        }
        let at = known.map_or_else(|| self.prove(instance, words, key, wide), Ok)?;
        Ok((&mut self.proofs[at], &mut self.kernels))
    }

    #[cold]
    fn prove(
        &mut self,
        instance: &Instance,
        words: &[u64],
        key: &[u64],
        wide: bool,
    ) -> Result<usize, String> {
        let findings = with_deep_stack(|| instance.analysis.run(&instance.program, words));
        let findings = findings.map_err(|why| format!("offload: {}: {why}", instance.site))?;
        let proof = Proof::new(instance, findings, words, &[]);
        if wide && !proof.is_empty() {
            self.widen(instance, words, key, &proof);
        }
        if self.proofs.len() == MAX_PROOFS.0 {
            self.places.clear();
            self.proofs.clear();
        }
        self.places.insert(key.into(), self.proofs.len());
        self.proofs.push(proof);
        Ok(self.proofs.len() - 1)
    }

    /// Proves a range around this launch, unless that has so far cost more than single launches have.
    fn widen(&mut self, instance: &Instance, words: &[u64], key: &[u64], exact: &Proof) {
        let Instance { program, analysis, .. } = instance;
        for (at, _) in self.missed.iter().zip(key).enumerate().filter(|(_, (old, new))| old != new)
        {
            if !self.drifting.contains(&at) {
                self.drifting.push(at);
            }
        }
        key.clone_into(&mut self.missed);
        self.debt -= 1;
        if self.debt > -(PATIENCE as isize) {
            return;
        }
        let drifts = self.drifting.iter().filter_map(|&at| {
            let (word, value) = (analysis.key[at].0, key[at]);
            (value <= Analysis::drift_limit(program, word)?).then_some(ParamRange {
                word,
                low: value,
                high: value,
            })
        });
        let mut drifts: Vec<_> = drifts.collect();
        let (findings, runs) = with_deep_stack(|| {
            analysis.widen(program, words, &exact.findings, &mut drifts, self.is_loose)
        });
        let covered = drifts.iter().fold(1u64, |all, it| all.saturating_mul(it.high - it.low + 1));
        // A range that saves more analyses than it took has paid for itself.
        let has_paid = covered > 4 * runs as u64;
        self.debt = if has_paid { 0 } else { 4 * runs as isize };
        self.is_loose |= covered < runs as u64;
        if let Some(findings) = findings {
            self.wide.truncate(MAX_PROOFS.1 - 1);
            self.wide.insert(0, Proof::new(instance, findings, words, &drifts));
        }
    }
}
