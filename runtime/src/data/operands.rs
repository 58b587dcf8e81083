//! Brings the arrays of a library call to one device, as a launch does for those of a loop.

use super::{
    FieldState, Frame,
    field_state::{FieldRequest, route_field},
    host,
    update::take_from_others,
};
use crate::{
    capture::HostArray,
    context::Context,
    memory::{Access, Borrower, DeviceArray, Memory},
    site::Site,
};

/// Has `queue` give its work to the device that `operands` belong on, or else readies them for the
/// host and returns false. They are the parameters of `frame`, in order, and none is empty.
///
/// # Safety
///
/// The arrays must be live and apart, and the caller's to write unless they are only read. `queue` must
/// either fail before it writes anything, or store every element of each `Write`.
pub(crate) unsafe fn with_operands(
    frame: &Frame,
    operands: &[(HostArray, Access)],
    site: &Site,
    queue: impl FnOnce(&mut Memory, &[DeviceArray]) -> Result<(), String>,
) -> bool {
    let current = Context::current();
    let context = operands.iter().find_map(|it| current.holder(&it.0)).unwrap_or(current);
    let holders: Vec<_> =
        (0..).zip(operands).map(|(at, it)| frame.holders_within(at, Some(&it.0))).collect();
    let is_held = |(it, holders): (&(HostArray, _), &Vec<_>)| {
        FieldState::of(&it.0).is_some() || !holders.is_empty()
    };
    if context.driver.is_none() || !operands.iter().zip(&holders).all(is_held) {
        operands.iter().for_each(|(array, access)| ready_on_host(array, *access, site));
        return false;
    }
    let lend = |(array, access): &(HostArray, Access)| {
        let Some(field) = FieldState::of(array) else {
            take_from_others(context, array, *access, site);
            return None;
        };
        // Even a field that is overwritten keeps its values until nothing can fail.
        let request =
            if *access == Access::Read { FieldRequest::Upload } else { FieldRequest::Lend };
        route_field(context, (field, array), request)
    };
    let fields: Vec<_> = operands.iter().map(lend).collect();
    let name = &format_args!("{}(..)", site.name);
    let holders: Vec<_> = holders.iter().map(|own| |_: &HostArray| own.clone()).collect();
    let borrower = |at: usize| Borrower { name, site, queue: None, holders: &holders[at] };
    let run = |memory: &mut Memory| {
        let mut copies = Vec::new();
        // Adopting the second array can move or evict a copy in which the first lies.
        for _ in 0..2 {
            let each = operands.iter().enumerate().map(|(at, (array, _))| {
                // SAFETY: these holders reach the array, and the other devices have let go of it.
                fields[at].map_or_else(|| unsafe { host::adopt(memory, array, &borrower(at)) }, Ok)
            });
            copies = each.collect::<Result<_, _>>()?;
        }
        let acquire = |memory: &mut Memory, spared: Access, now: Access| {
            for (at, (array, access)) in operands.iter().enumerate() {
                if *access != spared && fields[at].is_none() {
                    // SAFETY: the caller's promise, and a `Write` comes once the work is queued.
                    unsafe { memory.acquire(array, &copies[at], now, &borrower(at)) };
                }
            }
        };
        acquire(memory, Access::Write, Access::Read);
        queue(memory, &copies)?;
        acquire(memory, Access::Read, Access::Write);
        Ok::<_, String>(())
    };
    let outcome = run(context.lock().memory());
    outcome.unwrap_or_else(|message| panic!("{message}"));
    true
}

fn ready_on_host(array: &HostArray, access: Access, site: &Site) {
    let access = if access == Access::Read { access } else { Access::ReadWrite };
    match FieldState::of(array) {
        Some(field) => field.on_host(access != Access::Read),
        // SAFETY: it is no `Write`.
        None => unsafe { host::acquire(host::holding(), array, access, site) },
    }
}
