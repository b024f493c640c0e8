//! The trivial tool, in `rmcp` with its macros.

use rmcp::{
    ServerHandler, ServiceExt,
    handler::server::{router::tool::ToolRouter, wrapper::Parameters},
    tool, tool_handler, tool_router,
    transport::stdio,
};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Shout {
    text: String,
}

struct Server {
    router: ToolRouter<Self>,
}

#[tool_router]
impl Server {
    #[tool(description = "Shout")]
    async fn shout(&self, Parameters(Shout { text }): Parameters<Shout>) -> String {
        text.to_uppercase()
    }
}

#[tool_handler(router = self.router)]
impl ServerHandler for Server {}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Server { router: Server::tool_router() }.serve(stdio()).await?.waiting().await?;
    Ok(())
}
