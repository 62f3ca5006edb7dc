fn main() -> std::process::ExitCode {
    syncproof::main()
}
