//! From a tool as written to its row.

use indexmap::IndexMap;
use tooldef_runtime::internal::{Kind, Presence, Property, Rule, Schema, SchemaId, ToolRow};

use super::{
    Lowering, bare,
    schemas::{Role, needs_value},
};
use crate::{
    format::{ToolSpec, each, given},
    source::Spanned,
};

const MAX_NAME_LENGTH: usize = 128;

impl<'a> Lowering<'a> {
    pub(super) fn tools(
        &mut self,
        specs: &IndexMap<&'a str, &'a Spanned<ToolSpec>>,
        explanation: Option<&'static str>,
    ) -> Vec<ToolRow> {
        let explanation = explanation.map(|description| Property {
            name: "explanation".into(),
            schema: self
                .add_schema(Schema { description: description.into(), ..bare(Kind::String) }),
            presence: Presence::Generated,
        });
        specs.iter().map(|(name, spec)| self.tool(name, spec, explanation.as_ref())).collect()
    }

    fn tool(
        &mut self,
        name: &str,
        tool: &'a Spanned<ToolSpec>,
        explanation: Option<&Property>,
    ) -> ToolRow {
        let spec = &tool.value;
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/".contains(c));
        if !is_plain || !(1..=MAX_NAME_LENGTH).contains(&name.len()) {
            self.diagnostics
                .error(tool.key, format!("`{name}` cannot be a tool's name"))
                .help(format!("use 1 to {MAX_NAME_LENGTH} letters, digits and `_ - . : /`"));
        }
        let description = given(&spec.description).map_or("", |text| text.trim());
        if description.is_empty() && !spec.damaged {
            self.diagnostics
                .error(tool.key, format!("tool `{name}` has no `description`"))
                .help("say what it does: a model chooses tools by their descriptions");
        }
        let before = self.diagnostics.reported();
        let arguments = self.arguments(spec, explanation);
        // An example cannot be judged against arguments that have mistakes of their own.
        let is_sound = !self.diagnostics.has_error_since(before)
            && (spec.args.is_some() || !spec.damaged)
            && each(&spec.args).all(|(_, argument)| !argument.value.0.damaged);
        for example in each(&spec.examples).filter(|_| is_sound) {
            self.note_value("example", example, arguments);
        }
        ToolRow {
            name: name.to_owned().into(),
            description: description.to_owned().into(),
            mcp_server: given(&spec.mcp_server).map(|server| server.clone().into()),
            capabilities: self.capability_ids(&spec.capabilities).into(),
            arguments,
            returns: spec
                .returns
                .as_ref()
                .map(|returns| self.schema(&returns.value, returns.key, Role::Part)),
            examples: each(&spec.examples).map(|example| self.add_value(&example.value)).collect(),
        }
    }

    fn arguments(&mut self, spec: &'a ToolSpec, explanation: Option<&Property>) -> SchemaId {
        let mut properties = self.properties(&spec.args, Role::Argument);
        // A tool's own argument of that name comes first. A raw schema may not admit one more key.
        let has_room = |shared: &&Property| {
            spec.schema.is_none() && properties.iter().all(|own| own.name != shared.name)
        };
        properties.extend(explanation.filter(has_room).cloned());
        let mut rules =
            vec![Rule::Members(properties.into(), self.others(&spec.additional_properties))];
        rules.extend(self.raw_schema(&spec.schema));
        rules.extend(self.messages(&spec.errors));
        self.add_schema(Schema {
            needs_value: needs_value(Kind::Object, &rules),
            rules: rules.into(),
            ..bare(Kind::Object)
        })
    }
}
