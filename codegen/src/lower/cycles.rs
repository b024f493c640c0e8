//! A type may recurse through an array or an object. One that reaches itself through names and
//! unions alone would send the checker round for ever.

use indexmap::IndexMap;
use tooldef_runtime::internal::{Kind, Rule, Schema, SchemaId, TypeRow};

use super::bare;
use crate::{Diagnostics, format::TypeSpec, limits::MAX_TYPE_INDIRECTION, source::Spanned};

/// Reports such types, and makes them `any` so that the remaining checks can run.
pub(super) fn cut(
    types: &[TypeRow],
    specs: &IndexMap<&str, &Spanned<TypeSpec>>,
    schemas: &mut [Schema],
    diagnostics: &mut Diagnostics,
) {
    let mut heights = vec![None; schemas.len()];
    for (row, spec) in types.iter().zip(specs.values()) {
        if height(row.schema, MAX_TYPE_INDIRECTION, types, schemas, &mut heights).is_none() {
            let title = format!(
                "type `{}` leads back to itself, or through more than {MAX_TYPE_INDIRECTION} names and unions",
                row.name
            );
            diagnostics
                .error(spec.key, title)
                .help("a type can recurse only inside an array or an object");
            schemas[row.schema.0] = bare(Kind::Any);
        }
    }
}

/// The longest run of names and unions from a schema, or `None` if it is longer than `room`.
fn height(
    id: SchemaId,
    room: usize,
    types: &[TypeRow],
    schemas: &[Schema],
    known: &mut [Option<usize>],
) -> Option<usize> {
    if let Some(height) = known[id.0] {
        return (height <= room).then_some(height);
    }
    let schema = &schemas[id.0];
    let mut next = Vec::new();
    if let Kind::Named(named) = schema.kind {
        next.push(types[named.0].schema);
    }
    for rule in schema.rules.iter() {
        if let Rule::AnyOf(branches) | Rule::OneOf(branches) = rule {
            next.extend(branches.iter());
        }
    }
    let mut tallest = 0;
    for inner in next {
        tallest = tallest.max(1 + height(inner, room.checked_sub(1)?, types, schemas, known)?);
    }
    known[id.0] = Some(tallest);
    Some(tallest)
}
