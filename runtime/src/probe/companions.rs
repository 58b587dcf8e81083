//! Companions for the functions of other crates that `use` can bring in by a bare name.
#![allow(missing_docs, non_camel_case_types, clippy::unused_unit)]

use super::{Callee, Probed, never};
use offload_kernels_gen::ir::Fact;
use std::{
    any::type_name,
    iter::{Once, Repeat, RepeatWith, Successors},
};

/// A function `F` that has the name of a standard one, and no companion of its own.
pub struct Standard<F, Companion>(F, Companion);

impl<F, Companion> Callee for Standard<F, Companion> {
    fn fact<R>() -> Fact {
        let path = type_name::<F>().split('<').next().unwrap_or_default();
        let homes = ["core::cmp::", "core::mem::", "core::iter::sources::"];
        match homes.iter().find_map(|home| path.strip_prefix(home)?.rsplit("::").next()) {
            Some(name) if type_name::<Companion>().rsplit("::").next() == Some(name) => {
                Fact::BuiltIn { result: None, owner: None }
            }
            Some(_) => Fact::Refused(format!("is `{path}` here; call that by its own name")),
            None => {
                Fact::Refused("is no routine of this module; mark it `#[offload(routine)]`".into())
            }
        }
    }
}

macro_rules! companions {
    ($($name:ident($first:ty, $second:ty) -> $result:ty;)*) => {$(
        pub enum $name {}

        impl $name {
            pub fn call_as_an_offload_routine<T, F: FnOnce($first, $second) -> $result>(
                _: F,
                _: $first,
                _: $second,
            ) -> Probed<$result, Standard<F, Self>> {
                never()
            }
        }
    )*};
}

companions! {
    min(T, T) -> T;
    max(T, T) -> T;
    swap(&mut T, &mut T) -> ();
    replace(&mut T, T) -> T;
}

pub enum repeat_with {}

impl repeat_with {
    pub fn call_as_an_offload_routine<T, G: FnMut() -> T, F: FnOnce(G) -> RepeatWith<G>>(
        _: F,
        _: G,
    ) -> Probed<RepeatWith<G>, Standard<F, Self>> {
        never()
    }
}

pub enum successors {}

impl successors {
    pub fn call_as_an_offload_routine<T, G, F>(
        _: F,
        _: Option<T>,
        _: G,
    ) -> Probed<Successors<T, G>, Standard<F, Self>>
    where
        G: FnMut(&T) -> Option<T>,
        F: FnOnce(Option<T>, G) -> Successors<T, G>,
    {
        never()
    }
}

macro_rules! sources {
    ($($name:ident -> $result:ident;)*) => {$(
        pub enum $name {}

        impl $name {
            pub fn call_as_an_offload_routine<T, F: FnOnce(T) -> $result<T>>(
                _: F,
                _: T,
            ) -> Probed<$result<T>, Standard<F, Self>> {
                never()
            }
        }
    )*};
}

sources! {
    once -> Once;
    repeat -> Repeat;
}
