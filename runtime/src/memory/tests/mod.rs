#[cfg(feature = "ndarray")]
mod assign;
mod regions;
mod table;
