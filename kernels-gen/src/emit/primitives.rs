//! The spelling of what only a GPU's threads can do.

use super::{Emitter, expr::Binds};
use crate::{
    ir::{Comparison, Reduce},
    program::{Expr, Primitive},
    target::WARP,
    types::Ty,
};

/// The prelude's struct that combines two terms.
fn operator(op: Reduce) -> String {
    match op {
        Reduce::Compared(Comparison { is_max, takes_ties, replaces_nan }) => {
            format!("rs::Compared<{is_max}, {takes_ties}, {replaces_nan}>")
        }
        _ => format!("rs::{op:?}"),
    }
}

impl Emitter<'_> {
    pub(super) fn primitive(&mut self, primitive: Primitive, expr: &Expr) -> (String, Binds) {
        use Primitive::*;
        let (args, builtin) = (&expr.args[..], |name: &str, axis| {
            (format!("{name}.{}", format!("{axis:?}").to_lowercase()), Binds::Postfix)
        });
        let (name, meets) = match primitive {
            ThreadIndex(axis) => return builtin("threadIdx", axis),
            BlockIndex(axis) => return builtin("blockIdx", axis),
            BlockSize(axis) => return builtin("blockDim", axis),
            GridSize(axis) => return builtin("gridDim", axis),
            Address => return (format!("&{}", self.place(&args[0])), Binds::Prefix),
            Fresh => ("rs::fresh".into(), false),
            LoadPack => (format!("rs::load_pack<{}>", expr.ty.size() / args[0].ty.size()), false),
            StorePack => ("rs::store_pack".into(), false),
            Combine(op) => (format!("{}::of", operator(op)), false),
            BlockBarrier => ("__syncthreads".into(), true),
            Barrier(WARP) => ("__syncwarp".into(), true),
            Barrier(lanes) => (format!("rs::barrier<{lanes}>"), true),
            Any(lanes) => (format!("rs::any<{lanes}>"), true),
            Broadcast(lanes) => (format!("rs::broadcast<{lanes}>"), true),
            GroupTotal(op, lanes) => (format!("rs::group_total<{}, {lanes}>", operator(op)), true),
            BlockTotal(op) => (format!("rs::block_total<{}>", operator(op)), true),
            ChunkTotal(op) => (format!("rs::chunk_total<{}>", operator(op)), true),
            RunTotal(op) => (
                format!("rs::run_total<{}, sizeof({})>", operator(op), self.ty(&args[0].root().ty)),
                false,
            ),
            Ballot => ("rs::ballot".into(), true),
            Elect(lanes) => (format!("rs::elect<{lanes}>"), true),
            FromAbove => ("rs::from_above".into(), true),
            BlockScan => ("rs::block_scan".into(), true),
            Owner => ("rs::owner".into(), false),
            AddRuns { keeps_order, long } => (format!("rs::add_runs<{keeps_order}, {long}>"), true),
            UsualSqrt => ("rs::usual_sqrt".into(), false),
            UsualQuotient => ("rs::usual_quotient".into(), false),
            IsUsual => ("rs::is_usual".into(), false),
            Signal => ("rs::signal".into(), false),
            AddTogether => ("rs::add_together".into(), false),
            StoreTogether(threads) => (format!("rs::store_together<{threads}>"), false),
            TileProduct([x, y]) => (format!("rs::tile_product<{x}, {y}>"), true),
            IsLastBlock => ("rs::is_last_block".into(), true),
            PowerEach => ("rs::power_each".into(), false),
            NextTile => ("rs::next_tile".into(), true),
            Scan => ("rs::scan".into(), true),
            RowOf => ("rs::row_of".into(), false),
            Fail => ("rs::fail".into(), false),
            FailInOrder => ("rs::fail_in_order".into(), false),
        };
        self.cooperative |= meets;
        let fails = matches!(primitive, Fail | FailInOrder);
        let spelt = args.iter().enumerate().map(|(at, arg)| match &arg.ty {
            _ if at == 0 && primitive.takes_place() => self.place(arg),
            Ty::Scalar(it) if fails && it.is_float() => {
                format!("rs::to_bits({})", self.expr(arg))
            }
            // The others are templates, which take their types from the arguments.
            _ => self.operand(arg, Binds::Select, fails),
        });
        (format!("{name}({})", spelt.collect::<Vec<_>>().join(", ")), Binds::Postfix)
    }
}
