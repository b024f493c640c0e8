//! The registry: every tool, and what is known about it.

use std::{fmt, sync::LazyLock};

use serde_json::Value;

use crate::{
    Policy, Toolset, json_schema,
    notation::Notation,
    suggest::fold_case,
    tables::{Presence, Property, Tables, Text, ToolRow},
    wiring::{ToolWiring, Wiring},
};

/// Every tool of one definition file, checked and ready to use.
#[derive(Clone)]
pub struct Catalog {
    #[doc(hidden)]
    pub tables: Tables,
}

impl Catalog {
    /// Every tool, in the file's order.
    pub fn tools(&self) -> impl ExactSizeIterator<Item = Tool<'_>> + Clone {
        (0..self.tables.tools.len()).map(|index| self.tool_at(index))
    }

    /// The tool with exactly this name.
    #[inline]
    pub fn tool(&self, name: &str) -> Option<Tool<'_>> {
        let Tables { tools, tools_by_name, .. } = &self.tables;
        crate::name_index::find(tools_by_name, tools, name).map(|index| self.tool_at(index))
    }

    /// The name of every tool.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.tools().map(Tool::name)
    }

    /// The tools that run on this MCP server.
    pub fn tools_on_server(&self, server: &str) -> impl Iterator<Item = Tool<'_>> {
        self.tools().filter(move |tool| tool.mcp_server() == Some(server))
    }

    /// The tools that need this capability.
    pub fn tools_with_capability(
        &self,
        capability: impl AsRef<str>,
    ) -> impl Iterator<Item = Tool<'_>> {
        let wanted = self.capability(capability.as_ref());
        self.tools().filter(move |tool| tool.capabilities().any(|held| Some(held) == wanted))
    }

    /// The table of capabilities: the built-in ones, then the file's.
    pub fn capabilities(&self) -> &[Capability] {
        &self.tables.capabilities
    }

    /// The capability with this name, in any letter case.
    pub fn capability(&self, name: &str) -> Option<&Capability> {
        let name = fold_case(name);
        self.capabilities().iter().find(|capability| fold_case(&capability.name) == name)
    }

    /// The file's `[policy]`.
    pub fn policy(&self) -> Policy {
        Policy::allow(&self.wiring().allow).ask(&self.wiring().ask)
    }

    #[doc(hidden)]
    pub fn everything(&self) -> Toolset<'_> {
        self.all().with_internal()
    }

    /// Every tool that is not internal, as a set to prompt with and validate against.
    pub fn all(&self) -> Toolset<'_> {
        Toolset::new(self)
    }

    /// The tools that the policy allows or asks about.
    #[inline]
    pub fn granted<'a>(&'a self, policy: &'a Policy) -> Toolset<'a> {
        Toolset::under(self, policy)
    }

    #[doc(hidden)]
    pub fn wiring(&self) -> &Wiring {
        static NONE: LazyLock<Wiring> = LazyLock::new(Wiring::default);
        self.tables.wiring.first().and_then(|wiring| wiring.get().ok()).unwrap_or(&NONE)
    }

    #[doc(hidden)]
    pub fn tool_at(&self, index: usize) -> Tool<'_> {
        Tool { catalog: self, index }
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.names()).finish()
    }
}

/// An effect that a tool can have, and that a [`Policy`] grants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capability {
    #[doc(hidden)]
    pub name: Text,
    #[doc(hidden)]
    pub description: Text,
}

impl Capability {
    /// Its name, such as `read_files`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it lets a tool do.
    pub fn description(&self) -> &str {
        &self.description
    }
}

impl AsRef<str> for Capability {
    fn as_ref(&self) -> &str {
        &self.name
    }
}

/// One tool of a [`Catalog`].
#[derive(Clone, Copy)]
pub struct Tool<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) index: usize,
}

impl<'a> Tool<'a> {
    /// The name that callers use.
    pub fn name(self) -> &'a str {
        &self.row().name
    }

    /// The whole description.
    pub fn description(self) -> &'a str {
        &self.row().description
    }

    /// The first line of the description.
    pub fn short_description(self) -> &'a str {
        self.description().lines().next().unwrap_or_default().trim_end()
    }

    /// The MCP server that it runs on, if any.
    pub fn mcp_server(self) -> Option<&'a str> {
        self.row().mcp_server.as_deref()
    }

    /// The provider that it acts on, if any.
    pub fn provider(self) -> Option<&'a str> {
        self.wiring().access.provider.as_deref()
    }

    /// The integration that it is part of, if any.
    pub fn integration_type(self) -> Option<&'a str> {
        self.wiring().access.integration_type.as_deref()
    }

    /// The scopes that the caller's connection must have.
    pub fn required_scopes(self) -> impl ExactSizeIterator<Item = &'a str> {
        self.wiring().access.scopes.iter().map(String::as_str)
    }

    /// Whether only other tools can call it.
    pub fn is_internal(self) -> bool {
        self.row().is_internal
    }

    #[doc(hidden)]
    pub fn route(self) -> Option<&'a crate::routes::Route> {
        self.wiring().route.as_ref()
    }

    /// What a caller must be granted.
    pub fn capabilities(self) -> impl ExactSizeIterator<Item = &'a Capability> {
        self.row().capabilities.iter().map(move |id| &self.tables().capabilities[id.0])
    }

    /// Its arguments, in the file's order.
    pub fn arguments(self) -> impl ExactSizeIterator<Item = Argument<'a>> {
        let tables = self.tables();
        let properties = tables.schema(self.row().arguments).properties();
        properties.iter().map(move |property| Argument { tables, property })
    }

    /// The argument with exactly this name.
    pub fn argument(self, name: &str) -> Option<Argument<'a>> {
        self.arguments().find(|argument| argument.name() == name)
    }

    /// The names of the arguments that every call must give.
    pub fn required_arguments(self) -> impl Iterator<Item = &'a str> {
        self.arguments().filter(|argument| argument.is_required()).map(Argument::name)
    }

    /// The names of the arguments that a call may leave out.
    pub fn optional_arguments(self) -> impl Iterator<Item = &'a str> {
        self.arguments().filter(|argument| !argument.is_required()).map(Argument::name)
    }

    /// Example arguments. The build has checked that they are valid.
    pub fn examples(self) -> impl Iterator<Item = &'a Value> {
        self.row().examples.iter().map(move |id| self.tables().value(*id))
    }

    /// The JSON Schema of its arguments.
    pub fn schema(self) -> Value {
        json_schema::standalone(self.tables(), self.row().arguments)
    }

    /// As [`schema`](Self::schema), with `x-resource-picker` where an argument has one. It is for forms, not models.
    pub fn schema_with_pickers(self) -> Value {
        self.with_pickers(self.schema())
    }

    pub(crate) fn with_pickers(self, mut schema: Value) -> Value {
        for (argument, picker) in &self.wiring().pickers {
            schema["properties"][argument]["x-resource-picker"] = serde_json::json!(picker);
        }
        schema
    }

    /// The JSON Schema of its result, if it declares `returns`.
    pub fn result_schema(self) -> Option<Value> {
        self.row().returns.map(|id| json_schema::standalone(self.tables(), id))
    }

    /// One line, such as `read_file(path: string, limit?: integer (min 1))`.
    pub fn signature(self) -> String {
        format!(
            "{}{}",
            self.name(),
            Notation::brief(self.tables()).parameters(self.row().arguments)
        )
    }

    #[doc(hidden)]
    pub fn row(self) -> &'a ToolRow {
        &self.tables().tools[self.index]
    }

    #[doc(hidden)]
    pub fn wiring(self) -> &'a ToolWiring {
        static NONE: LazyLock<ToolWiring> = LazyLock::new(ToolWiring::default);
        self.catalog.wiring().tools.get(self.index).unwrap_or(&NONE)
    }

    pub(crate) fn tables(self) -> &'a Tables {
        &self.catalog.tables
    }
}

impl fmt::Debug for Tool<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Tool").field(&self.name()).finish()
    }
}

/// One argument of a [`Tool`].
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    tables: &'a Tables,
    pub(crate) property: &'a Property,
}

impl<'a> Argument<'a> {
    /// Its key in a call.
    pub fn name(self) -> &'a str {
        &self.property.name
    }

    /// Its description, which may be empty.
    pub fn description(self) -> &'a str {
        &self.tables.schema(self.property.schema).description
    }

    /// Whether every call must give it.
    pub fn is_required(self) -> bool {
        self.property.presence == Presence::Required
    }

    /// The value that is filled in when a call leaves it out.
    pub fn default(self) -> Option<&'a Value> {
        self.tables.schema(self.property.schema).default().map(|id| self.tables.value(id))
    }
}

impl fmt::Debug for Argument<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Argument").field(&self.name()).finish()
    }
}
