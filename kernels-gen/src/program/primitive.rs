//! What only a GPU's threads can do. The passes bring these in, and a linked program has none.

use super::{Expr, Op, Stmt};
use crate::{
    ir::Reduce,
    types::{Scalar, Ty},
};

/// An axis of the grid or of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    X,
    Y,
    Z,
}

/// A *group* is a power of two of neighbouring threads: part of a warp, a warp, or a whole block.
///
/// A primitive at which threads meet, or that has an effect, stands in a [`Stmt::Run`] or is the
/// whole value of a `let` or an assignment, and no pass moves or drops it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    ThreadIndex(Axis),
    BlockIndex(Axis),
    BlockSize(Axis),
    GridSize(Axis),
    /// `(place)`: its address.
    Address,
    /// `(value)`: the same, but the compiler cannot merge its load with another.
    Fresh,
    /// `(place)`: the array of the elements from there on, in one access.
    LoadPack,
    /// `(place, array)`.
    StorePack,
    /// `(left, right)`: two shares of a reduction, as one.
    Combine(Reduce),
    /// The threads of a block wait for each other.
    BlockBarrier,
    /// Those of a group of this size do.
    Barrier(u32),
    /// `(condition)`: whether it holds for any thread of a group. It is a barrier too.
    Any(u32),
    /// `(condition)`: a bit for each thread of the warp for which it holds.
    Ballot,
    /// `(value, wins)`: that of the threads of a group that win.
    Elect(u32),
    /// `(value)`: that of a group's first thread.
    Broadcast(u32),
    /// `(value)`: those of a group combined, for each of its threads.
    GroupTotal(Reduce, u32),
    /// `(value)`: those of a block combined by the tree of pairs, for its first thread.
    BlockTotal(Reduce),
    /// `(stack, value, chunk)`: the tree of pairs over a warp's values in all its chunks so far.
    ChunkTotal(Reduce),
    /// `(place, count, identity)`: the tree of pairs over that part of so many elements of its array.
    RunTotal(Reduce),
    /// `(value, apart)`: that of a higher thread of the block, or the own if there is none.
    FromAbove,
    /// `(count)`: the sum over the block's threads up to this one.
    BlockScan,
    /// `(ends, item)`: the first of the rising `ends` that is above `item`.
    Owner,
    /// `(sum, terms, from, to)`: the sum after those terms. A warp shares runs that are so long.
    AddRuns {
        keeps_order: bool,
        long: u32,
    },
    /// `(extremity, x)` and `(extremity, a, b)`: right if `IsUsual(extremity)` holds afterwards. Their
    /// effects commute, so these may stand inside an expression.
    UsualSqrt,
    UsualQuotient,
    IsUsual,
    /// `(place)`: sets a flag for the host, after all that the kernel has stored.
    Signal,
    /// `(place, value)`: an atomic addition, which threads with the same place make together. An array
    /// of values is for the numbers from there on.
    AddTogether,
    /// `(place, value)`: a store, which a warp makes together if its places follow each other. Blocks have this many threads.
    StoreTogether(u32),
    /// `(sums, tile across, tile down, x, y)`: adds the product of two tiles to the sums of the thread
    /// at that position. A block has so many threads along its axes, and a warp 4 by 8.
    TileProduct([u32; 2]),
    /// `(counter)`: whether all other blocks have called it.
    IsLastBlock,
    /// `(items, workers)`: the least power of two of items for each worker that covers all.
    PowerEach,
    /// `(tiles)`: the tile of a scan that this block takes.
    NextTile,
    /// `(sums, tiles, tile, start, zero, is exact, total)`: turns addends into the sums before them.
    Scan,
    /// `(first cells, rows, cell)`: the row of a ragged nest that holds a cell.
    RowOf,
    /// `(record, ticket, check, values...)`: reports a failed check.
    Fail,
    /// `(record, ticket, check, order, values...)`: the same, where the lowest order is kept.
    FailInOrder,
}

impl Primitive {
    /// Its value for these arguments.
    pub(crate) fn of(self, args: impl Into<Vec<Expr>>, ty: Ty) -> Expr {
        Expr::new(Op::Primitive(self), args.into(), ty)
    }

    /// The same, where that has the type of the first argument.
    pub(crate) fn on<const N: usize>(self, args: [&Expr; N]) -> Expr {
        self.of(args.map(Expr::clone), args[0].ty.clone())
    }

    /// The value of one that tells a thread's position, or the shape of its launch.
    pub(crate) fn read(self) -> Expr {
        self.of([], Ty::Scalar(Scalar::U32))
    }

    /// The statement that runs it for its effect.
    pub(crate) fn run(self, args: impl Into<Vec<Expr>>) -> Stmt {
        Stmt::Run(self.of(args, Ty::tuple(Vec::new())))
    }

    /// Whether its first argument is a place that it reaches itself, rather than a value.
    pub(crate) fn takes_place(self) -> bool {
        use Primitive::*;
        matches!(
            self,
            Address
                | LoadPack
                | StorePack
                | ChunkTotal(_)
                | RunTotal(_)
                | AddTogether
                | UsualSqrt
                | UsualQuotient
                | Signal
                | StoreTogether(_)
        )
    }
}
