//! Rayon's `for_each_init` and `map_init`.
//!
//! Rayon may make the state anew for any item. Here each iteration has its own, unless `link/states.rs` objects.

use super::{
    Builder, Built,
    items::{Items, Stage, as_closure, leaves},
    refusal,
};
use quote::quote_spanned;
use syn::{Expr, ExprMethodCall, parse_quote_spanned};

impl Builder<'_> {
    /// Adds the stage that makes the state of `call`, and gives its closure as one of the item alone.
    pub(super) fn with_state(&mut self, items: &mut Items, call: &ExprMethodCall) -> Built<Expr> {
        let (span, state, args) = (self.span, self.fresh("state"), Vec::from_iter(&call.args));
        let (init, closure) = match args[..] {
            [init, function]
                if let Some(closure) = as_closure(function)
                    && closure.inputs.len() == 2 =>
            {
                (init, closure)
            }
            _ => {
                return refusal(
                    &call.args,
                    "a chain that is offloaded cannot call this",
                    "write a closure of the state and the item here",
                );
            }
        };
        let start = match as_closure(init) {
            Some(it) if !leaves(&it.body) => (*it.body).clone(),
            _ => parse_quote_spanned!(span=> #init()),
        };
        items.stages.push(Stage::Statement(
            quote_spanned!(span=> let mut #state = #start; __offload_state!(#state);),
        ));
        let (own, item, output, body) =
            (&closure.inputs[0], &closure.inputs[1], &closure.output, &closure.body);
        Ok(parse_quote_spanned!(span=> |#item| #output { let #own = &mut #state; #body }))
    }
}
