//! Types and their definitions.

use super::{
    Emitter,
    names::{ascii, member},
};
use crate::types::{Layout, Ty};
use std::fmt::Write;

/// The type that has the host's layout for `wanted`, if `within` holds one.
fn laid_out(within: &Ty, wanted: &Ty) -> Option<Ty> {
    let found = std::cell::RefCell::new(None);
    within.any(&|part| {
        part == wanted
            && part.host_layout().is_some()
            && found.replace(Some(part.clone())).is_none()
    });
    found.into_inner()
}

impl Emitter<'_> {
    /// `ty` with the layout that it has on the host, if it exists there.
    fn as_on_host(&self, ty: &Ty) -> Ty {
        let hosts = || self.program.host_types.iter().find_map(|host| laid_out(host, ty));
        if matches!(ty, Ty::Tuple(_)) { hosts().unwrap_or_else(|| ty.clone()) } else { ty.clone() }
    }

    /// The fields that have bytes, each with its position in the declaration, in the order of memory.
    pub(super) fn stored_fields(&self, ty: &Ty) -> Vec<(usize, String, Ty, usize)> {
        let fields = self.as_on_host(ty).fields().into_iter().enumerate();
        let mut fields: Vec<_> = fields
            .filter(|(_, field)| field.1.size() > 0)
            .map(|(at, (name, ty, offset))| (at, member(&name), ty, offset))
            .collect();
        fields.sort_by_key(|field| field.3);
        fields
    }

    pub(super) fn ty(&mut self, ty: &Ty) -> String {
        match ty {
            Ty::Scalar(scalar) => return scalar.name().into(),
            Ty::Complex(part) => return format!("rs::Complex<{}>", part.name()),
            Ty::Array(element, len) => return format!("rs::Array<{}, {len}>", self.ty(element)),
            Ty::Option(payload) => return format!("rs::Option<{}>", self.ty(payload)),
            _ => {}
        }
        if let Some((_, name)) = self.types.iter().find(|(known, _)| known == ty) {
            return name.clone();
        }
        let name = match ty {
            Ty::Tuple(_) => self.names.ty(&format!("Tuple {ty}")),
            _ => self.names.ty(&ty.to_string()),
        };
        let definition = self.definition(ty, &name);
        self.definitions.push(definition);
        self.types.push((ty.clone(), name.clone()));
        name
    }

    fn definition(&mut self, ty: &Ty, name: &str) -> String {
        let mut text = String::new();
        if let Ty::Enum(of) = ty {
            if of.is_plain() {
                let variants: Vec<_> = of
                    .variants
                    .iter()
                    .map(|variant| format!("{} = {}", ascii(variant.name), variant.tag))
                    .collect();
                return format!("typedef {} {name};  // {}\n", of.tag.name(), variants.join(", "));
            }
            // The bytes come first, so that `{}` zeroes all of them.
            let before = if of.tag_offset > 0 {
                format!(" u8 before_tag_[{}];", of.tag_offset)
            } else {
                String::new()
            };
            _ = writeln!(
                text,
                "union alignas({}) {name} {{\n  u8 all_bytes[{}];",
                of.align,
                of.size.max(1)
            );
            // The struct has a name, as NVRTC 12.0 drops the members of an anonymous one.
            _ = writeln!(text, "  struct {{{before} {} value; }} tag;", of.tag.name());
            for variant in of.variants.iter().filter(|variant| !variant.fields.is_empty()) {
                let mut fields: Vec<_> = variant.fields.iter().zip(&variant.offsets).collect();
                fields.retain(|((_, ty), _)| ty.size() > 0);
                fields.sort_by_key(|(_, offset)| **offset);
                let (mut members, mut end) = (String::new(), 0);
                for ((name, ty), &offset) in fields {
                    if offset > end {
                        _ = write!(members, " u8 before_{offset}_[{}];", offset - end);
                    }
                    _ = write!(members, " {} {};", self.ty(ty), member(name));
                    end = offset + ty.size();
                }
                _ = writeln!(text, "  struct {{{members} }} as_{};", ascii(variant.name));
            }
            return text + "};\n";
        }
        let (host, fields) = (self.as_on_host(ty), self.stored_fields(ty));
        let natural = Layout::of_c(fields.iter().map(|field| &field.2));
        let raised = if host.align() > natural.align {
            format!("alignas({}) ", host.align())
        } else {
            String::new()
        };
        _ = writeln!(text, "struct {raised}{name} {{");
        let mut end = 0usize;
        for (_, member, ty, offset) in &fields {
            // Only a table's descriptors, whose fields start on words, have gaps that C would not leave.
            let gap = host.host_layout().is_some() && end.next_multiple_of(ty.align()) < *offset;
            let align = if gap {
                format!(
                    "alignas({}) ",
                    (offset - end + 1).next_power_of_two().max(8).min(1 << offset.trailing_zeros())
                )
            } else {
                String::new()
            };
            _ = writeln!(text, "  {align}{} {member};", self.ty(ty));
            end = offset + ty.size();
        }
        text += "};\n";
        if host.host_layout().is_some() && host.size() > 0 {
            _ = writeln!(text, "static_assert(sizeof({name}) == {});", host.size());
        }
        text
    }
}
