//! Reductions: a private accumulator for each thread, then a fixed tree over warps and blocks.

use super::Emitter;
use crate::{
    ir::{Binary, Reduce},
    program::{Expr, Op, Reduction, Selection, Stmt, Witness},
    schedule::Extra,
    types::{Scalar, Ty},
};

impl Emitter {
    /// Calls `write` for each number in a value, with the subscripts and fields that lead to it.
    pub(super) fn each_leaf(&mut self, ty: &Ty, write: &mut dyn FnMut(&mut Self, &str, &Ty)) {
        match ty {
            Ty::Scalar(_) | Ty::Complex(_) => write(self, "", ty),
            Ty::Array(element, len) => {
                let at = self.names.fresh("at");
                // So many fit no registers, and unrolling would only slow the compiler.
                self.lines.extend((*len > 32).then(|| "#pragma unroll 1".into()));
                self.braces(format!("for (int {at} = 0; {at} < {len}; ++{at})"), |this| {
                    this.each_leaf(element, &mut |this, path, leaf| {
                        write(this, &format!("[{at}]{path}"), leaf)
                    });
                });
            }
            _ => {
                for (_, name, field, _) in self.stored_fields(ty) {
                    self.each_leaf(&field, &mut |this, path, leaf| {
                        write(this, &format!(".{name}{path}"), leaf)
                    });
                }
            }
        }
    }

    /// The value that changes nothing. For a sum of floats that is negative zero.
    pub(super) fn identity(&mut self, op: Reduce, leaf: &Ty) -> String {
        let parts = if op == Reduce::Product { [1.0, 0.0] } else { [-0.0; 2] };
        let value = match leaf {
            Ty::Complex(part) => Expr::new(
                Op::Aggregate,
                parts.map(|value| Expr::number(value, *part)).into(),
                leaf.clone(),
            ),
            _ => Expr::number(parts[0], leaf.scalar().unwrap_or(Scalar::I32)),
        };
        self.expr(&value)
    }

    fn reductions(&self) -> Vec<(usize, Reduction)> {
        self.program
            .reductions
            .iter()
            .cloned()
            .enumerate()
            .filter(|(_, reduction)| !reduction.scan)
            .collect()
    }

    fn restart(&mut self, reduction: &Reduction) {
        let (name, ty) = (self.var(reduction.accumulator), reduction.ty.clone());
        if reduction.op.is_idempotent() {
            let start = self.expr(&reduction.start);
            return self.line(format!("{name} = {start};"));
        }
        self.each_leaf(&ty, &mut |this, path, leaf| {
            let identity = this.identity(reduction.op, leaf);
            this.line(format!("{name}{path} = {identity};"));
        });
    }

    pub(super) fn begin_reductions(&mut self) {
        for (_, reduction) in self.reductions() {
            self.block(&[crate::program::Stmt::Let(reduction.accumulator, None)]);
            if !self.is_tallied(reduction.accumulator) {
                self.restart(&reduction);
            }
        }
    }

    /// Writes `into = into op from` for each number.
    fn combine(&mut self, reduction: &Reduction, into: &str, from: &str) {
        let (op, ty) = (reduction.op, reduction.ty.clone());
        self.each_leaf(&ty, &mut |this, path, _| {
            this.line(format!("{into}{path} = rs::{op:?}::of({into}{path}, {from}{path});"))
        });
    }

    fn is_selected(&self, at: usize) -> bool {
        self.program.selections.iter().any(|it| it.members.contains(&at))
    }

    /// Takes another share of a selection if it is better. `other` spells its member, given the own one's name.
    fn select(&mut self, selection: &Selection, other: &dyn Fn(&str) -> String) {
        let mut pairs = Vec::new();
        for &member in &selection.members {
            let own = self.program.reductions[member].accumulator;
            let declared = self.program.vars[own].clone();
            let rival =
                self.program.add_var(&format!("other_{}", declared.name), declared.ty, false);
            self.var_names.push(None);
            let value = other(&self.var(own));
            self.declare(rival, &value);
            pairs.push((self.program.var(own), self.program.var(rival)));
        }
        let of_rival = |part: &Expr| pairs.iter().find(|it| it.0 == *part).map(|it| it.1.clone());
        let is_better = selection.keys.iter().rev().fold(Expr::bool(false), |later, (own, op)| {
            let (rival, beats) =
                (own.replace(&of_rival), if *op == Reduce::Min { Binary::Lt } else { Binary::Gt });
            rival
                .binary(beats, own)
                .binary(Binary::Or, &own.binary(beats, &rival).negated().and(&later))
        });
        let takes = pairs.into_iter().map(|(own, rival)| Stmt::Assign(own, rival)).collect();
        let lane = self.lane.take();
        self.block(&[Stmt::If(is_better, takes, Vec::new())]);
        self.lane = lane;
    }

    fn block_totals(&mut self, reductions: &[(usize, Reduction)]) {
        for selection in self.program.selections.clone() {
            let apart = self.names.fresh("apart");
            self.braces(
                format!("for (u32 {apart} = 1; {apart} < blockDim.x; {apart} *= 2)"),
                |this| this.select(&selection, &|own| format!("rs::from_above({own}, {apart})")),
            );
        }
        for (at, reduction) in reductions {
            if self.is_selected(*at) {
                continue;
            }
            let (op, name, ty) =
                (reduction.op, self.var(reduction.accumulator), reduction.ty.clone());
            self.each_leaf(&ty, &mut |this, path, _| {
                this.line(format!("{name}{path} = rs::block_total<rs::{op:?}>({name}{path});"))
            });
        }
    }

    /// Fails if the result of a reduction is not what its witness, whose total is `exact`, has found.
    fn hear(&mut self, witness: Witness, exact: &str) {
        let Reduction { op, ty, accumulator, start, .. } =
            self.program.reductions[witness.of].clone();
        let (start, total, wide) = (self.place(&start), self.var(accumulator), Scalar::I128.name());
        let mut narrowest = Scalar::U64;
        self.each_leaf(&ty, &mut |this, path, leaf| {
            let Some(scalar) = leaf.scalar().filter(|it| it.is_integer()) else { return };
            narrowest = std::cmp::min_by_key(narrowest, scalar.unsigned(), |it| it.size());
            let result = format!("rs::{op:?}::of({start}{path}, {total}{path})");
            this.line(match op {
                Reduce::Sum => format!("{exact} -= {wide}({result}) - {start}{path};"),
                _ => format!("{exact} = {exact} * {start} - {result};"),
            });
        });
        // What a result loses by wrapping is a multiple of the size of its type's range.
        let has_wrapped = match op {
            Reduce::Sum => format!("{exact} != 0 && {}({exact}) == 0", narrowest.name()),
            _ => format!("{exact} * {exact} > 0x1p{}", 2 * narrowest.bits() - 2),
        };
        let failure = self.failure(witness.check, "");
        self.line(format!("if ({has_wrapped}) {failure}"));
    }

    /// Each block stores its share, and the last to finish combines the shares in their order.
    pub(super) fn finish_reductions(&mut self, tallies: &[String]) {
        let reductions = self.reductions();
        if reductions.is_empty() {
            return;
        }
        let [shares_type, shares, block] =
            ["Shares", "shares", "block"].map(|name| self.names.fresh(name));
        let names: Vec<String> =
            reductions.iter().map(|(_, reduction)| self.var(reduction.accumulator)).collect();
        let types: Vec<Ty> = reductions.iter().map(|(_, reduction)| reduction.ty.clone()).collect();
        let fields: String = names
            .iter()
            .zip(&types)
            .map(|(name, ty)| format!(" {} {name};", self.ty(ty)))
            .collect();
        let partials = self.extra(Extra::Partials);
        let mut private = reductions.clone();
        private.retain(|(_, reduction)| !self.is_tallied(reduction.accumulator));
        self.block_totals(&private);
        self.line(format!("struct {shares_type} {{{fields} }}* const {shares} = ({shares_type}*)({partials} + {});", super::PARTIALS_OFFSET / 4));
        for ((_, reduction), name) in reductions.iter().zip(&names) {
            let share = format!("{shares}[blockIdx.x].{name}");
            match self
                .variant
                .tallies
                .clone()
                .iter()
                .zip(tallies)
                .find(|it| it.0.var == reduction.accumulator)
            {
                Some((tally, own)) => {
                    let (head, at) = self.over_tally(tally);
                    self.line(format!("{head} {share}[{at}] = {own}[{at}];"));
                    self.line("__syncthreads();");
                }
                None => self.line(format!("if (threadIdx.x == 0) {share} = {name};")),
            }
        }
        self.line(format!("if (!rs::is_last_block({partials})) return;"));
        reductions.iter().for_each(|(_, reduction)| self.restart(reduction));
        self.braces(
            format!("for (u32 {block} = threadIdx.x; {block} < gridDim.x; {block} += blockDim.x)"),
            |this| {
                for ((at, reduction), name) in reductions.iter().zip(&names) {
                    if !this.is_selected(*at) {
                        this.combine(reduction, name, &format!("{shares}[{block}].{name}"))
                    }
                }
                for selection in this.program.selections.clone() {
                    this.select(&selection, &|own| format!("{shares}[{block}].{own}"));
                }
            },
        );
        self.block_totals(&reductions);
        self.line("if (threadIdx.x != 0) return;");
        for ((_, reduction), name) in reductions.iter().zip(&names) {
            if let Some(witness) = reduction.witness.filter(|it| self.variant.unproved[it.check]) {
                self.hear(witness, name);
            }
        }
        for ((at, reduction), name) in reductions.iter().zip(&names) {
            if reduction.input.is_some() {
                let result = self.extra(Extra::Result(*at));
                self.line(format!("*{result} = {name};"));
            } else if self.is_selected(*at) {
                let element = reduction.start.access().map(|_| self.place(&reduction.start));
                self.lines.extend(element.map(|element| format!("{element} = {name};")));
            } else if reduction.witness.is_none() {
                let element = self.place(&reduction.start);
                self.combine(reduction, &element, name);
            }
        }
    }
}
