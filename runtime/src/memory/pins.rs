//! Residents whose copies must stay where they are, as someone has their addresses.

use super::{
    Borrower, DeviceArray, Memory, Resident, Slot,
    coherence::{Access, Freshness, Side},
    layout,
};
use crate::capture::HostArray;

impl Memory {
    /// Keeps a resident's copy in its place until `unpin`.
    pub(crate) fn pin(&mut self, slot: Slot) {
        self.residents[slot].pins += 1;
    }

    pub(crate) fn unpin(&mut self, slot: Slot) {
        let resident = &mut self.residents[slot];
        resident.pins -= 1;
        if resident.pins == 0 && (resident.holders.is_empty() || resident.buffer.is_none()) {
            self.unlist(slot).buffer.into_iter().for_each(|buffer| self.release(buffer));
        }
    }

    /// Lists the fresh copy of a field as a pinned resident, unless a part of it is pinned already.
    ///
    /// # Safety
    ///
    /// The field must stay borrowed until `unpin`, and the borrower's holders must reach it.
    #[cfg_attr(not(feature = "ndarray"), expect(dead_code, reason = "only fields are lent"))]
    pub(crate) unsafe fn list_lent(
        &mut self,
        (host, copy): (&HostArray, DeviceArray),
        is_fresh_on_host: bool,
        borrower: &Borrower,
    ) -> Option<Slot> {
        layout::span(host)?;
        self.evict(host, borrower.site);
        if self.overlaps(host) {
            return None;
        }
        let name = borrower.name.to_string();
        let mut resident = Resident::new(*host, (None, copy), name, *borrower.site);
        resident.freshness = Freshness::only_on(Side::Device, resident.whole().len());
        if is_fresh_on_host {
            _ = resident.freshness.acquire(resident.whole(), Side::Host, Access::Read);
        }
        (resident.holders, resident.pins) = ((borrower.holders)(host), 1);
        Some(self.list(resident))
    }
}
