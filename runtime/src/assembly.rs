//! Puts an executor together. This is the only place that names every back end.

use std::io;

use crate::{
    backends,
    executor::{Executor, ExecutorBuilder},
};

impl ExecutorBuilder {
    /// Fails if the root folder cannot be opened. No server is started until its first call.
    pub fn build(mut self) -> io::Result<Executor> {
        self.catalog.checked_settings().map_err(io::Error::other)?;
        let worker =
            backends::Worker::new(self.catalog.clone(), self.handlers.0.keys().cloned().collect());
        let handlers = backends::Handlers::new(std::mem::take(&mut self.handlers), &self.catalog);
        let builtins = backends::Builtins::new(&self.root, &self.private_paths)?;
        self.services.root = Some(builtins.root());
        #[cfg(feature = "mcp-client")]
        {
            let servers = backends::mcp::Pool::of(&self.catalog);
            self = self.backend(servers);
        }
        #[cfg(feature = "store")]
        {
            self = self.backend(backends::Records);
        }
        #[cfg(feature = "integrations")]
        {
            self = self
                .backend(backends::Http(builtins.root()))
                .backend(backends::Sql::default())
                .backend(backends::Google);
        }
        self.backend(worker).backend(handlers).backend(builtins).build_as_given()
    }
}
