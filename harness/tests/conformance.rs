//! One test per scenario of `suites/`.

fn main() -> std::process::ExitCode {
    syncproof::conformance("suites")
}
