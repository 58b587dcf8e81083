//! Copies annotated sources with their directives deleted, so that "the unannotated code" which
//! tests and yardsticks compare with is the very same text.

use quote::ToTokens;
use std::{env, error::Error, fs, path::PathBuf};
use syn::{Attribute, File, Item, parse_quote, visit_mut::VisitMut};

struct DeleteDirectives;

impl VisitMut for DeleteDirectives {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        attributes.retain(|attribute| !attribute.path().is_ident("offload"));
    }
}

fn unannotated(mut file: File) -> File {
    let import: Item = parse_quote! { use offload::offload; };
    file.items.retain(|item| *item != import);
    DeleteDirectives.visit_file_mut(&mut file);
    file
}

fn read(path: &str) -> Result<File, Box<dyn Error>> {
    println!("cargo::rerun-if-changed={path}");
    let mut file = syn::parse_file(&fs::read_to_string(path)?)?;
    // `include!` takes no inner attributes.
    file.attrs.clear();
    Ok(file)
}

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let write =
        |name: &str, file: File| fs::write(out.join(name), file.to_token_stream().to_string());
    for name in ["interface.rs", "step.rs", "turbulence.rs", "zeroing.rs"] {
        write(name, unannotated(read(&format!("src/column_physics/{name}"))?))?;
    }

    // The yardstick loops are private to a program of their own, and the CPU yardsticks time them.
    let mut loops = read("baselines/offload.rs")?;
    for item in &mut loops.items {
        match item {
            Item::Fn(function) => function.vis = parse_quote!(pub(crate)),
            Item::Const(constant) => constant.vis = parse_quote!(pub(crate)),
            _ => {}
        }
    }
    write("unannotated_loops.rs", unannotated(loops.clone()))?;
    Ok(write("annotated_loops.rs", loops)?)
}
