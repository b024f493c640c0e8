//! `tooldef serve`

mod connection;
mod listener;

use std::{
    net::{SocketAddr, ToSocketAddrs},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use axum::{Extension, Router};
use clap::{ArgGroup, Args};
use tokio::{net::TcpListener, signal::ctrl_c, sync::oneshot, time::timeout};
use tooldef_runtime::{
    executor::{Caller, Executor},
    limits::{DEFAULT_APPROVAL_TIMEOUT, DEFAULT_REQUESTS_PER_SECOND},
    mcp_server::McpServer,
    rest::HttpServer,
};

use super::{
    WrongUsage,
    running::{Running, block_on, prepared, terminated},
};
use crate::project::Project;

/// How long requests in flight may take once the server is told to stop.
const GRACE: Duration = Duration::from_secs(30);

/// Serve the granted tools: to an MCP client, or over HTTP as REST, MCP and a web page
#[derive(Args)]
#[command(group(ArgGroup::new("transport").required(true)))]
#[command(after_help = "Examples:\n  tooldef serve --mcp\n  tooldef serve --http 127.0.0.1:8080")]
pub(crate) struct Serve {
    /// Speak MCP on stdin and stdout
    #[arg(long, group = "transport")]
    mcp: bool,

    /// Listen on this address, such as 127.0.0.1:8080; port 0 picks a free one
    #[arg(long, group = "transport", value_name = "ADDR", value_parser = socket_address)]
    http: Option<SocketAddr>,

    /// Ask for no API key: every request is the local user's. Only on a loopback address
    #[arg(long, conflicts_with_all = ["mcp", "allow_host"])]
    no_auth: bool,

    /// A host name to answer to, beside localhost and IP addresses
    #[arg(long, conflicts_with = "mcp", value_name = "NAME", value_delimiter = ',')]
    allow_host: Vec<String>,

    /// An origin whose pages may call, beside the server's own
    #[arg(long, conflicts_with = "mcp", value_name = "ORIGIN", value_delimiter = ',')]
    allow_origin: Vec<String>,

    /// Where browsers find the server, for OAuth behind a proxy that changes the host or path
    #[arg(long, conflicts_with = "mcp", value_name = "URL")]
    public_url: Option<String>,

    /// Let callers' saved resources name loopback and private addresses
    #[arg(long, conflicts_with = "mcp")]
    allow_private_hosts: bool,

    /// How many requests one user may make in a second
    #[arg(long, conflicts_with = "mcp", value_name = "N", default_value_t = DEFAULT_REQUESTS_PER_SECOND)]
    rate_limit: u32,

    /// Let a call that needs a person wait for `tooldef approvals`, or for an approver on the page
    #[arg(long)]
    approvals: bool,

    /// How long such a call waits before it is denied, such as 90s [default: 5m]
    #[arg(long, requires = "approvals", value_name = "TIME", value_parser = super::duration)]
    approval_timeout: Option<Duration>,

    #[command(flatten)]
    running: Running,
}

impl Serve {
    pub(crate) fn run(self, project: &Project) -> Result<ExitCode> {
        if self.no_auth && self.http.is_some_and(|address| !address.ip().is_loopback()) {
            return Err(WrongUsage(
                "--no-auth takes only a loopback address, such as 127.0.0.1:8080".into(),
            )
            .into());
        }
        let mut builder =
            self.running.builder(project)?.allow_private_hosts(self.allow_private_hosts);
        if self.approvals {
            builder = builder.approvals(self.approval_timeout.unwrap_or(DEFAULT_APPROVAL_TIMEOUT));
        }
        block_on(async {
            let executor = prepared(builder).await?;
            let served = match self.http {
                Some(address) => serve_http(self.application(&executor).await?, address).await,
                None => serve_stdio(executor.clone()).await,
            };
            executor.shutdown().await;
            served.map(|()| ExitCode::SUCCESS)
        })
    }

    async fn application(&self, executor: &Executor) -> Result<Router> {
        // Migrations run, and a wrong database shows, before the first request.
        if let Some(store) = executor.store() {
            store.ping().await?;
        }
        let server = HttpServer::new(executor.clone()).rate_limit(self.rate_limit);
        let server = self.allow_host.iter().fold(server, HttpServer::allow_host);
        let server = self.public_url.iter().fold(server, HttpServer::public_url);
        let router = self.allow_origin.iter().fold(server, HttpServer::allow_origin).standalone();
        Ok(if self.no_auth { router.layer(Extension(Caller::local())) } else { router })
    }
}

async fn told_to_stop() -> Result<()> {
    tokio::select! {
        interrupted = ctrl_c() => Ok(interrupted?),
        signal = terminated() => signal,
    }
}

async fn serve_stdio(executor: Executor) -> Result<()> {
    tokio::select! {
        served = McpServer::new(executor).serve_stdio() => Ok(served?),
        stopped = told_to_stop() => stopped,
    }
}

fn socket_address(text: &str) -> Result<SocketAddr, String> {
    let first =
        text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    first.ok_or_else(|| "write a host and a port, as in 127.0.0.1:8080".into())
}

async fn serve_http(application: Router, address: SocketAddr) -> Result<()> {
    let listener =
        TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let address = listener.local_addr()?;
    let (stop, stopping) = oneshot::channel();
    let server = listener::serve(listener, application, stopping);
    let signals = async {
        // `join!` polls in order, so the signals are handled before anyone learns the address.
        let announce = async { eprintln!("Listening on http://{address}") };
        tokio::join!(biased; told_to_stop(), announce).0?;
        let _ = stop.send(());
        let _ = timeout(GRACE, told_to_stop()).await;
        bail!("stopped before every request had its answer")
    };
    tokio::select! {
        () = server => Ok(()),
        cut_short = signals => cut_short,
    }
}
