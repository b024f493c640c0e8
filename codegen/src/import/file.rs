//! Assembles tools into a definition file, and makes sure that it passes `check`.

use std::collections::HashSet;

use serde_json::Value;

use super::schema::{Graph, Translator};
use super::{ImportError, Imported, Table, table, writer};
use crate::Definitions;

const COMMENT: &str = "\
# Imported tools are `unreviewed`. Replace that with the capabilities that each one needs.
";

/// What a front end has read.
#[derive(Default)]
pub(super) struct Draft {
    /// The tables that go before the tools, such as `servers`.
    pub head: Table,
    pub tools: Vec<DraftTool>,
    pub graph: Graph,
    pub warnings: Vec<String>,
}

pub(super) struct DraftTool {
    pub name: String,
    /// The tool's keys that are not schemas.
    pub keys: Table,
    /// As [`Graph::load`] gave it, like `returns`.
    pub arguments: Value,
    pub returns: Option<Value>,
}

/// How much of a tool is written as raw JSON Schema.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Native,
    RawReturns,
    Raw,
}

impl Draft {
    pub fn finish(mut self) -> Result<Imported, ImportError> {
        let roots = self
            .tools
            .iter_mut()
            .flat_map(|tool| std::iter::once(&mut tool.arguments).chain(tool.returns.as_mut()));
        self.graph.unify(roots);

        let mut imported = self.write(self.tools.iter().map(|tool| (tool, Form::Native)))?;
        if check(&imported.text).is_err() {
            check(&self.write([])?.text).map_err(|report| fails_check("the file", &report))?;
            let forms = self.tools.iter().map(|tool| Ok((tool, self.passing_form(tool)?)));
            imported = self.write(forms.collect::<Result<Vec<_>, _>>()?)?;
            check(&imported.text).map_err(|report| fails_check("the file", &report))?;
        }
        self.warnings.append(&mut imported.warnings);
        let mut seen = HashSet::new();
        self.warnings.retain(|warning| seen.insert(warning.clone()));
        Ok(Imported { text: imported.text, warnings: self.warnings })
    }

    /// The most readable form in which `tool` passes the check.
    fn passing_form(&self, tool: &DraftTool) -> Result<Form, ImportError> {
        let Err(report) = check(&self.write([(tool, Form::Native)])?.text) else {
            return Ok(Form::Native);
        };
        for form in [Form::RawReturns, Form::Raw] {
            if check(&self.write([(tool, form)])?.text).is_ok() {
                return Ok(form);
            }
        }
        // The report on the native form shows the keyword at fault.
        Err(fails_check(&format!("tool `{}`", tool.name), &report))
    }

    fn write<'a>(
        &self,
        tools: impl IntoIterator<Item = (&'a DraftTool, Form)>,
    ) -> Result<Imported, ImportError> {
        let mut translator = Translator::new(&self.graph);
        let mut written = Table::new();
        for (tool, form) in tools {
            written.insert(tool.name.clone(), definition(tool, form, &mut translator)?.into());
        }
        let (types, warnings) = translator.finish()?;

        let mut document = table([("version", 1.into())]);
        document.extend(self.head.clone());
        document.extend(table([("tools", written.into()), ("types", types.into())]));
        Ok(Imported { text: format!("{COMMENT}{}", writer::document(&document)), warnings })
    }
}

fn definition(
    tool: &DraftTool,
    form: Form,
    translator: &mut Translator<'_>,
) -> Result<Table, ImportError> {
    let place = format!("tool `{}`", tool.name);
    let mut keys = tool.keys.clone();
    if form == Form::Raw {
        translator.warn(&place, "its arguments do not fit the format's keys, so they are raw");
        keys.insert("additional_properties".into(), true.into());
        keys.insert("schema".into(), translator.raw(&tool.arguments));
    } else {
        keys.extend(translator.arguments(&tool.arguments, &place)?);
    }
    if let Some(schema) = &tool.returns {
        let place = format!("{place}: returns");
        let returns = if form == Form::Native {
            translator.schema(schema, &place)
        } else {
            translator.warn(&place, "the tool does not fit the format's keys, so this is raw");
            table([("schema", translator.raw(schema))])
        };
        let name_alone = returns.get("type").filter(|_| returns.len() == 1).cloned();
        keys.insert("returns".into(), name_alone.unwrap_or(returns.into()));
    }
    Ok(keys)
}

fn check(text: &str) -> Result<(), String> {
    Definitions::parse("imported.toml", text).map(drop).map_err(|report| report.to_string())
}

fn fails_check(what: &str, report: &str) -> ImportError {
    ImportError::new(format!("{what} would not pass `check`:\n{}", report.trim_end()))
}
