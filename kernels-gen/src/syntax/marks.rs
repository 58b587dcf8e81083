//! What stands in the user's code only for the device, and is taken out of the copy that runs as written.

use super::{Directive, spelled};
use syn::Attribute;

/// The attribute of a `let` that copies a closure of the function into a loop.
pub fn copy_mark() -> Attribute {
    syn::parse_quote!(#[allow(unused_variables, reason = "a copy for the device")])
}

/// Whether `local` is such a copy.
pub(super) fn is_copy(local: &syn::Local) -> bool {
    local.attrs.first().is_some_and(|it| spelled(it) == spelled(&copy_mark()))
}

/// Takes the directives, and the copies of closures, out of the syntax that it visits.
pub struct WithoutDirectives;

impl syn::visit_mut::VisitMut for WithoutDirectives {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        attributes.retain(|attribute| !Directive::is(attribute));
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        block.stmts.retain(|it| !matches!(it, syn::Stmt::Local(local) if is_copy(local)));
        syn::visit_mut::visit_block_mut(self, block);
    }
}
