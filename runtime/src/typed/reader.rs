//! The one-pass reader. Generated code says which field each key fills; the tables hold the rules.
#![allow(missing_docs)]

use std::collections::BTreeMap;

use jiter::{Jiter, Peek};
use serde_json::Value;

use crate::{
    check::{Checker, fill_defaults},
    json::{Number, Parser},
    limits::{MAX_CALL_BYTES, MAX_CALL_DEPTH},
    tables::{Kind, Others, Schema, SchemaId, Tables},
};

/// A Rust type that the reader can fill. `None` means only "not valid": the checker says why.
#[doc(hidden)]
pub trait Read: Sized {
    fn read(reader: &mut Reader<'_>, id: SchemaId) -> Option<Self>;
}

pub struct Reader<'a> {
    tables: &'a Tables,
    /// The text that `cursor` was started on.
    text: &'a str,
    cursor: Jiter<'a>,
    depth_left: usize,
}

impl<'a> Reader<'a> {
    fn new(tables: &'a Tables, text: &'a str) -> Self {
        Self { tables, text, cursor: Jiter::new(text.as_bytes()), depth_left: MAX_CALL_DEPTH }
    }

    /// Reads a text that holds one value and nothing else.
    #[inline]
    pub fn whole<T>(
        tables: &'a Tables,
        text: &'a str,
        read: impl FnOnce(&mut Reader<'a>) -> Option<T>,
    ) -> Option<T> {
        if text.len() > MAX_CALL_BYTES {
            return None;
        }
        let mut reader = Self::new(tables, text);
        let value = read(&mut reader)?;
        reader.cursor.finish().ok().map(|()| value)
    }

    #[inline]
    pub fn read<T: Read>(&mut self, id: SchemaId) -> Option<T> {
        T::read(self, id)
    }

    /// Reads a value whose schema generated code knows by number.
    #[inline]
    pub fn value<T: Read>(&mut self, schema: usize) -> Option<T> {
        T::read(self, SchemaId(schema))
    }

    /// Reads a property's value, unless its key came before.
    pub fn field<T: Read>(&mut self, slot: &mut Option<T>, schema: usize) -> Option<()> {
        slot.replace(self.value(schema)?).is_none().then_some(())
    }

    /// Reads the value of a key that is no property of the object `id`.
    pub fn other<T: Read>(
        &mut self,
        key: String,
        map: &mut BTreeMap<String, T>,
        id: SchemaId,
    ) -> Option<()> {
        let values = match self.tables.resolve(id).members() {
            Some((_, Others::Checked(values))) => values,
            _ => ANYTHING,
        };
        map.insert(key, self.read(values)?).is_none().then_some(())
    }

    pub fn or_default<T: Read>(&self, slot: Option<T>, schema: usize) -> Option<T> {
        slot.or_else(|| {
            let default = self.tables.schema(SchemaId(schema)).default()?;
            Reader::new(self.tables, self.tables.values[default.0].source()).value(schema)
        })
    }

    /// Opens an object, and gives its first key. The inner `None` is the object's end.
    pub fn first_key(&mut self, id: SchemaId) -> Option<Option<&str>> {
        self.enter(id)?;
        self.depth_left = self.depth_left.checked_sub(1)?;
        let key = self.cursor.next_object().ok()?;
        self.depth_left += usize::from(key.is_none());
        Some(key)
    }

    pub fn next_key(&mut self) -> Option<Option<&str>> {
        let key = self.cursor.next_key().ok()?;
        self.depth_left += usize::from(key.is_none());
        Some(key)
    }

    /// Reads a string for generated code to match against its enum, whose values the build checked.
    pub fn choice(&mut self, id: SchemaId) -> Option<&str> {
        self.enter(id)?;
        self.cursor.next_str().ok()
    }

    /// Which alternative of a union comes next. It is left unread.
    pub fn branch(&mut self, id: SchemaId) -> Option<usize> {
        let branches = self.enter(id)?.branches()?;
        let next = self.cursor.peek().ok()?;
        let mut possible =
            (0..branches.len()).filter(|at| self.may_start_with(branches[*at], next));
        let first = possible.next()?;
        if possible.next().is_none() {
            return Some(first);
        }
        let (value, _) = self.look_ahead()?;
        let mut checker = Checker::new(self.tables);
        checker.accepts(id, &value).then(|| checker.branch(branches, &value))?
    }

    fn may_start_with(&self, id: SchemaId, next: Peek) -> bool {
        match self.tables.resolve(id).kind {
            _ if next == Peek::Null => true,
            Kind::Null => false,
            Kind::Boolean => next == Peek::True || next == Peek::False,
            Kind::Integer | Kind::Number => next.is_num(),
            Kind::String => next == Peek::String,
            Kind::Array => next == Peek::Array,
            Kind::Object => next == Peek::Object,
            Kind::Any | Kind::Named(_) => true,
        }
    }

    /// The schema that gives the next value its shape, once rules that need the whole value have passed it.
    #[inline]
    fn enter(&mut self, id: SchemaId) -> Option<&'a Schema> {
        let schema = self.tables.schema(id);
        if schema.needs_value || matches!(schema.kind, Kind::Named(_)) {
            return self.enter_slowly(id);
        }
        Some(schema)
    }

    fn enter_slowly(&mut self, id: SchemaId) -> Option<&'a Schema> {
        if self.tables.aliases(id).any(|schema| schema.needs_value) {
            let (value, _) = self.look_ahead()?;
            Checker::new(self.tables).accepts(id, &value).then_some(())?;
        }
        Some(self.tables.resolve(id))
    }

    /// The next value, and the text after it.
    fn look_ahead(&self) -> Option<(Value, &'a str)> {
        let rest = self.text.get(self.cursor.current_index()..)?;
        let mut parser = Parser::with_depth(rest, self.depth_left);
        let value = parser.value().ok()?;
        parser.require_strict().ok().map(|()| (value, parser.rest))
    }

    #[inline]
    fn number(&mut self, id: SchemaId) -> Option<Number> {
        let schema = self.enter(id)?;
        let length = self.cursor.next_number_bytes().ok()?.len();
        let end = self.cursor.current_index();
        let number = Number::parse(self.text.get(end - length..end)?)?;
        schema.rules.iter().all(|rule| rule.admits_number(self.tables, number)).then_some(number)
    }
}

/// The first row of every table of schemas admits any value.
const ANYTHING: SchemaId = SchemaId(0);

impl Read for String {
    fn read(reader: &mut Reader<'_>, id: SchemaId) -> Option<Self> {
        let (tables, schema) = (reader.tables, reader.enter(id)?);
        let text = reader.cursor.next_str().ok()?;
        schema.rules.iter().all(|rule| rule.admits_text(tables, text)).then(|| text.to_owned())
    }
}

impl Read for i64 {
    fn read(reader: &mut Reader<'_>, id: SchemaId) -> Option<Self> {
        reader.number(id)?.to_i64()
    }
}

impl Read for f64 {
    fn read(reader: &mut Reader<'_>, id: SchemaId) -> Option<Self> {
        reader.number(id).map(Number::to_f64)
    }
}

impl Read for bool {
    fn read(reader: &mut Reader<'_>, id: SchemaId) -> Option<Self> {
        reader.enter(id)?;
        reader.cursor.next_bool().ok()
    }
}

impl Read for () {
    fn read(reader: &mut Reader<'_>, id: SchemaId) -> Option<Self> {
        reader.enter(id)?;
        reader.cursor.next_null().ok()
    }
}

impl Read for Value {
    fn read(reader: &mut Reader<'_>, id: SchemaId) -> Option<Self> {
        let (mut value, rest) = reader.look_ahead()?;
        (reader.text, reader.cursor) = (rest, Jiter::new(rest.as_bytes()));
        Checker::new(reader.tables).accepts(id, &value).then_some(())?;
        fill_defaults(reader.tables, id, &mut value);
        Some(value)
    }
}

impl<T: Read> Read for Option<T> {
    fn read(reader: &mut Reader<'_>, id: SchemaId) -> Option<Self> {
        if reader.cursor.peek().ok()? != Peek::Null {
            return T::read(reader, id).map(Some);
        }
        reader.cursor.known_null().ok()?;
        Checker::new(reader.tables).accepts(id, &Value::Null).then_some(None)
    }
}

impl<T: Read> Read for Box<T> {
    fn read(reader: &mut Reader<'_>, id: SchemaId) -> Option<Self> {
        T::read(reader, id).map(Box::new)
    }
}

impl<T: Read> Read for Vec<T> {
    fn read(reader: &mut Reader<'_>, id: SchemaId) -> Option<Self> {
        let schema = reader.enter(id)?;
        let item = schema.items().unwrap_or(ANYTHING);
        reader.depth_left = reader.depth_left.checked_sub(1)?;
        let mut items = Vec::new();
        let mut next = reader.cursor.next_array().ok()?;
        while next.is_some() {
            items.push(T::read(reader, item)?);
            next = reader.cursor.array_step().ok()?;
        }
        reader.depth_left += 1;
        schema.rules.iter().all(|rule| rule.admits_count(items.len())).then_some(items)
    }
}

impl<T: Read> Read for BTreeMap<String, T> {
    fn read(reader: &mut Reader<'_>, id: SchemaId) -> Option<Self> {
        let mut map = BTreeMap::new();
        let mut next = reader.first_key(id)?;
        while let Some(key) = next {
            let key = key.to_owned();
            reader.other(key, &mut map, id)?;
            next = reader.next_key()?;
        }
        Some(map)
    }
}
