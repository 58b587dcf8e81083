//! Which places a function's hooks stand on.

use offload_kernels_gen::syntax::{Directive, Errors, FieldPath, Target};
use syn::{
    Attribute, Expr,
    visit::{self, Visit},
};

pub(super) fn is_offloaded(attributes: &[Attribute]) -> bool {
    let mut directives = attributes.iter().filter(|attribute| Directive::is(attribute));
    directives.any(|it| Directive::of(it, &mut Errors::default()).target != Target::Data)
}

/// The places that a function's clauses name, or that its offloaded loops subscript.
#[derive(Default)]
pub(super) struct Names {
    pub paths: Vec<FieldPath>,
    is_on_device: bool,
}

impl Visit<'_> for Names {
    fn visit_item(&mut self, _: &syn::Item) {}

    fn visit_attribute(&mut self, attribute: &Attribute) {
        if Directive::is(attribute) {
            let directive = Directive::of(attribute, &mut Errors::default());
            self.paths.extend(directive.data.iter().filter_map(|(_, it)| FieldPath::of_place(it)));
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let outside = self.is_on_device;
        match expr {
            Expr::ForLoop(syn::ExprForLoop { attrs, .. })
            | Expr::Block(syn::ExprBlock { attrs, .. }) => self.is_on_device |= is_offloaded(attrs),
            Expr::Index(index) if outside => self.paths.extend(FieldPath::of_place(&index.expr)),
            _ => {}
        }
        visit::visit_expr(self, expr);
        self.is_on_device = outside;
    }
}
