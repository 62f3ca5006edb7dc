fn main() {
    // include_dir does not tell Cargo which files it read.
    println!("cargo::rerun-if-changed=clusters");
}
