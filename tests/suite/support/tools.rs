//! An executor in this process, with a store and a key of its own.

use serde_json::Value;
use tokio::runtime::Runtime;
use tooldef_runtime::{
    Catalog, HandlerSet, Policy, ToolResult,
    credentials::{Account, NewResource, SecretKeys, TokenOptions},
    executor::{Caller, Executor, Request},
    store::Store,
};

pub const KEY: &str = "a-key-for-tests-of-over-32-characters";

pub struct Tools {
    pub executor: Executor,
    pub runtime: Runtime,
}

impl Tools {
    /// Every capability is granted.
    pub fn new(catalog: Catalog) -> Self {
        Self::with_handlers(catalog, HandlerSet::default())
    }

    pub fn with_handlers(catalog: Catalog, handlers: HandlerSet) -> Self {
        let policy = Policy::allow(catalog.capabilities());
        let builder = Executor::builder(catalog).policy(policy).handlers(handlers);
        let builder = builder
            .store(Store::lazy("sqlite::memory:"))
            .secret_keys(SecretKeys::new(KEY).unwrap());
        Self { executor: builder.build().unwrap(), runtime: Runtime::new().unwrap() }
    }

    pub fn account(&self) -> Account {
        self.executor.account(&Caller::local())
    }

    pub fn connect(&self, provider: &str, token: &str) {
        self.runtime
            .block_on(self.account().connect_with_token(provider, token, TokenOptions::default()))
            .unwrap();
    }

    pub fn save(&self, resource: NewResource) {
        self.runtime.block_on(self.account().save_resource(resource)).unwrap();
    }

    pub fn call(&self, tool: &str, arguments: Value) -> ToolResult {
        self.call_as(&Caller::local(), tool, arguments)
    }

    pub fn call_as(&self, caller: &Caller, tool: &str, arguments: Value) -> ToolResult {
        let request = Request::new(tool, arguments).caller(caller.clone()).strict(true);
        self.runtime.block_on(self.executor.call(request)).into_result()
    }
}
