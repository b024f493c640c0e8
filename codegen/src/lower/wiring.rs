//! How each tool runs: its back end, and the servers that back ends name.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use tooldef_runtime::internal::{Backend, Hints, McpTool, Server, ToolWiring, nearest};

use super::{
    http, pickers,
    providers::{self, Providers},
    sql,
};
use crate::{
    Diagnostics,
    format::{Named, ServerSpec, ToolSpec, each, given},
    source::{Span, Spanned},
};

pub(super) type Servers<'a> = IndexMap<&'a str, &'a Spanned<ServerSpec>>;

pub(super) fn servers(
    specs: &Servers<'_>,
    diagnostics: &mut Diagnostics,
) -> BTreeMap<String, Server> {
    specs
        .iter()
        .filter_map(|(name, spec)| Some(((*name).to_owned(), server(name, spec, diagnostics)?)))
        .collect()
}

fn server(
    name: &str,
    server: &Spanned<ServerSpec>,
    diagnostics: &mut Diagnostics,
) -> Option<Server> {
    let spec = &server.value;
    let command: Vec<String> = each(&spec.command).map(|word| word.value.clone()).collect();
    match (command.is_empty(), given(&spec.url)) {
        (false, None) => {
            needs("headers", &spec.headers, "url", diagnostics);
            Some(Server::Stdio { command, env: texts(&spec.env), cwd: given(&spec.cwd).cloned() })
        }
        (true, Some(url)) => {
            needs("env", &spec.env, "command", diagnostics);
            needs("cwd", &spec.cwd, "command", diagnostics);
            Some(Server::Http { url: url.clone(), headers: texts(&spec.headers) })
        }
        _ if spec.damaged => None,
        _ => {
            diagnostics
                .error(server.key, format!("server `{name}` needs either a `command` or a `url`"))
                .help("`command` is a list: the program, then its arguments");
            None
        }
    }
}

pub(super) fn texts(table: &Option<Spanned<Named<String>>>) -> BTreeMap<String, String> {
    each(table).map(|(key, text)| (key.clone(), text.value.clone())).collect()
}

/// Fixed ones too.
pub(super) fn argument_names(spec: &ToolSpec) -> Vec<&str> {
    let fixed = each(&spec.fixed).map(|(name, _)| name);
    each(&spec.args).map(|(name, _)| name).chain(fixed).map(String::as_str).collect()
}

/// Reports a key that is there without the one that gives it a meaning.
pub(super) fn needs<T>(
    name: &str,
    field: &Option<Spanned<T>>,
    other: &str,
    diagnostics: &mut Diagnostics,
) {
    if let Some(field) = field {
        diagnostics
            .error(field.key, format!("`{name}` has no effect without `{other}`"))
            .help("remove it");
    }
}

pub(super) fn tool(
    name: &str,
    spec: &ToolSpec,
    servers: &Servers<'_>,
    providers: &Providers,
    diagnostics: &mut Diagnostics,
) -> ToolWiring {
    let hints = Hints {
        read_only: given(&spec.read_only).copied(),
        destructive: given(&spec.destructive).copied(),
        idempotent: given(&spec.idempotent).copied(),
        open_world: given(&spec.open_world).copied(),
    };
    ToolWiring {
        backend: backend(name, spec, servers, providers, diagnostics),
        title: given(&spec.title).cloned(),
        hints,
        timeout_ms: given(&spec.timeout).and_then(|timeout| timeout.0.as_millis().try_into().ok()),
        fixed: each(&spec.fixed).map(|(key, value)| (key.clone(), value.value.clone())).collect(),
        // A request has several places, each with names of its own.
        remote_args: if spec.http.is_some() {
            BTreeMap::new()
        } else {
            remote_args(spec, diagnostics)
        },
        route: super::routes::route(spec, diagnostics),
        resource: None,
        access: providers::access(spec, providers, diagnostics),
        pickers: pickers::pickers(spec, providers, diagnostics),
    }
}

fn backend(
    name: &str,
    spec: &ToolSpec,
    servers: &Servers<'_>,
    providers: &Providers,
    diagnostics: &mut Diagnostics,
) -> Backend {
    let keys = [
        spec.mcp_server.as_ref().map(|it| it.key),
        spec.builtin.as_ref().map(|it| it.key),
        spec.http.as_ref().map(|it| it.key),
        spec.sql.as_ref().map(|it| it.key),
    ];
    if let [first, second, ..] = keys.into_iter().flatten().collect::<Vec<Span>>()[..] {
        diagnostics
            .error(second, format!("tool `{name}` has two back ends"))
            .related(first, "the other one")
            .help("keep one");
    }
    for (_, argument) in each(&spec.args).filter(|_| spec.http.is_none() && !spec.damaged) {
        needs("in", &argument.value.0.r#in, "http", diagnostics);
        needs("separator", &argument.value.0.separator, "http", diagnostics);
    }
    if let Some(server) = &spec.mcp_server {
        return Backend::Mcp(mcp_tool(name, spec, server, servers, diagnostics));
    }
    if !spec.damaged {
        needs("remote_name", &spec.remote_name, "mcp_server", diagnostics);
        needs("remote_name_when", &spec.remote_name_when, "mcp_server", diagnostics);
    }
    if let Some(builtin) = given(&spec.builtin) {
        return Backend::Builtin(builtin.clone());
    }
    if let Some(request) = &spec.http {
        return Backend::Http(Box::new(http::tool(spec, request, providers, diagnostics)));
    }
    if !spec.damaged {
        each(&spec.args).for_each(|(_, arg)| {
            needs("remote_name", &arg.value.0.remote_name, "mcp_server", diagnostics)
        });
    }
    spec.sql.as_ref().map_or(Backend::Handler, |it| Backend::Sql(sql::tool(spec, it, diagnostics)))
}

fn mcp_tool(
    name: &str,
    spec: &ToolSpec,
    server: &Spanned<String>,
    servers: &Servers<'_>,
    diagnostics: &mut Diagnostics,
) -> McpTool {
    // A server is needed only to run its tools, so only a likely slip is worth a word.
    if !servers.contains_key(server.value.as_str())
        && let Some(meant) = nearest(&server.value, servers.keys().copied())
    {
        diagnostics
            .warning(
                server.span,
                format!("server `{}` is not defined, so this tool cannot run", server.value),
            )
            .help(format!("did you mean `{meant}`?"));
    }
    let arguments: Vec<&str> = each(&spec.args).map(|(name, _)| name.as_str()).collect();
    for (argument, entry) in each(&spec.remote_name_when) {
        if !arguments.contains(&argument.as_str()) {
            diagnostics
                .error(entry.key, format!("tool `{name}` has no argument `{argument}`"))
                .suggest(argument, arguments.iter().copied());
        }
    }
    McpTool {
        server: server.value.clone(),
        name: given(&spec.remote_name).map_or(name, String::as_str).to_owned(),
        name_when: each(&spec.remote_name_when)
            .map(|(argument, name)| (argument.clone(), name.value.clone()))
            .collect(),
    }
}

/// The renamed arguments. No two arguments, fixed ones included, may reach the back end under one name.
fn remote_args(spec: &ToolSpec, diagnostics: &mut Diagnostics) -> BTreeMap<String, String> {
    let mut renamed = BTreeMap::new();
    let mut sent: HashMap<&str, Span> =
        each(&spec.fixed).map(|(name, value)| (name.as_str(), value.key)).collect();
    for (name, argument) in each(&spec.args) {
        let remote = argument.value.0.remote_name.as_ref();
        let (sent_as, span) =
            remote.map_or((name, argument.key), |remote| (&remote.value, remote.span));
        if let Some(other) = sent.insert(sent_as, span) {
            diagnostics.defined_twice(
                &format!("the back end's argument `{sent_as}`"),
                span.max(other),
                span.min(other),
            );
        }
        if sent_as != name {
            renamed.insert(name.clone(), sent_as.clone());
        }
    }
    renamed
}
