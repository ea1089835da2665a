//! The `promptc` command.

#![forbid(unsafe_code)]

mod cli;

fn main() -> std::process::ExitCode {
    // On Windows, the stack of the main thread has only 1 MiB.
    if !cfg!(windows) {
        return cli::main();
    }
    let thread = promptc::internal::create_thread_builder().spawn(cli::main);
    thread.expect("the system starts a thread").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
