//! Reads the user's messages and approvals, from a terminal or a pipe.

use std::{
    io::{self, BufRead, IsTerminal},
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use anyhow::Result;
use rustyline::{Behavior, Config, DefaultEditor, error::ReadlineError};
use tokio::{
    signal::ctrl_c,
    sync::{Notify, oneshot},
};
use tooldef_runtime::ValidCall;

use super::screen;

#[derive(Clone)]
pub(super) struct Input {
    editor: Option<Arc<Mutex<DefaultEditor>>>,
    /// While a line is edited, Ctrl-C is a key and sends no signal.
    interrupt: Arc<Notify>,
}

impl Input {
    pub fn open() -> Result<Self> {
        let mut editor = None;
        // Calls are shown on stderr, and nobody can approve what they cannot see.
        if io::stdin().is_terminal() && io::stderr().is_terminal() {
            let config = Config::builder().behavior(Behavior::PreferTerm).build();
            editor = Some(Arc::new(Mutex::new(DefaultEditor::with_config(config)?)));
        }
        Ok(Self { editor, interrupt: Arc::default() })
    }

    pub fn is_terminal(&self) -> bool {
        self.editor.is_some()
    }

    /// The next line that is not blank, or `None` at the end of the input.
    pub async fn message(&self) -> Result<Option<String>> {
        loop {
            let line = tokio::select! {
                line = self.line("> ", true) => line,
                Ok(()) = ctrl_c(), if !self.is_terminal() => return Ok(None),
            };
            match line.as_deref().map(|line| line.trim_start_matches('\u{feff}').trim()) {
                Ok("") | Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Eof) => return Ok(None),
                Ok(message) => return Ok(Some(message.to_owned())),
                Err(error) => anyhow::bail!("cannot read a message: {error}"),
            }
        }
    }

    /// Shows the whole call and asks. Anything but yes is no.
    pub async fn approves(&self, call: &ValidCall) -> bool {
        screen::show_for_approval(call);
        match self.line("Run it? [y/N] ", false).await {
            Ok(reply) => matches!(reply.trim().to_ascii_lowercase().as_str(), "y" | "yes"),
            Err(ReadlineError::Interrupted) => {
                self.interrupt.notify_one();
                // Whoever waits in `interrupted` drops this call, and those after it.
                std::future::pending().await
            }
            Err(_) => false,
        }
    }

    /// Waits for Ctrl-C at a question.
    pub async fn interrupted(&self) {
        self.interrupt.notified().await;
    }

    async fn line(&self, prompt: &'static str, remember: bool) -> rustyline::Result<String> {
        let (editor, (sender, receiver)) = (self.editor.clone(), oneshot::channel());
        // Not one of Tokio's threads: the runtime would wait for the read before it ends.
        thread::Builder::new().spawn(move || {
            let line = editor.map_or_else(piped_line, |editor| {
                let mut editor = editor.lock().unwrap_or_else(PoisonError::into_inner);
                let line = editor.readline(prompt)?;
                if remember {
                    editor.add_history_entry(&line)?;
                }
                Ok(line)
            });
            sender.send(line).ok();
        })?;
        receiver.await.unwrap_or(Err(ReadlineError::Eof))
    }
}

fn piped_line() -> rustyline::Result<String> {
    Ok(io::stdin().lock().lines().next().ok_or(ReadlineError::Eof)??)
}
