//! `tooldef serve`

use std::{
    net::{SocketAddr, ToSocketAddrs},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use axum::Router;
use clap::{ArgGroup, Args};
use tokio::{net::TcpListener, signal::ctrl_c, sync::oneshot, time::timeout};
use tooldef_runtime::{executor::Executor, mcp_server::McpServer};

use super::running::{Running, block_on, terminated};
use crate::project::Project;

/// How long requests in flight may take once the server is told to stop.
const GRACE: Duration = Duration::from_secs(30);

/// Serve the granted tools to MCP clients
#[derive(Args)]
#[command(group(ArgGroup::new("transport").required(true)))]
pub(crate) struct Serve {
    /// Speak MCP on stdin and stdout
    #[arg(long, group = "transport")]
    mcp: bool,

    /// Serve MCP at /mcp on this loopback address, such as 127.0.0.1:8080; port 0 picks a free one
    #[arg(long, group = "transport", value_name = "ADDR", value_parser = loopback_address)]
    http: Option<SocketAddr>,

    #[command(flatten)]
    running: Running,
}

impl Serve {
    pub(crate) fn run(self, project: &Project) -> Result<ExitCode> {
        let builder = self.running.builder(project)?;
        block_on(async {
            let executor = builder.build()?;
            let served = match self.http {
                Some(address) => serve_http(executor.clone(), address).await,
                None => serve_stdio(executor.clone()).await,
            };
            executor.shutdown().await;
            served.map(|()| ExitCode::SUCCESS)
        })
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

fn loopback_address(text: &str) -> Result<SocketAddr, String> {
    let addresses =
        text.to_socket_addrs().map_err(|error| format!("{error}; write it as 127.0.0.1:8080"))?;
    let first = addresses.min_by_key(SocketAddr::is_ipv6);
    first.filter(|address| address.ip().is_loopback()).ok_or_else(|| {
        "the server authenticates nobody, so it takes only a loopback address, such as 127.0.0.1:8080".into()
    })
}

async fn serve_http(executor: Executor, address: SocketAddr) -> Result<()> {
    let listener =
        TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let address = listener.local_addr()?;
    let mcp = McpServer::new(executor).allow_host(address.to_string());
    let application = Router::new().route("/mcp", mcp.endpoint());
    let (stop, stopping) = oneshot::channel();
    let server = axum::serve(listener, application).with_graceful_shutdown(async {
        let _ = stopping.await;
    });
    let signals = async {
        // `join!` polls in order, so the signals are handled before anyone learns the address.
        let announce = async { eprintln!("Listening on http://{address}") };
        tokio::join!(biased; told_to_stop(), announce).0?;
        let _ = stop.send(());
        let _ = timeout(GRACE, told_to_stop()).await;
        bail!("stopped before every request had its answer")
    };
    tokio::select! {
        served = server => Ok(served?),
        cut_short = signals => cut_short,
    }
}
