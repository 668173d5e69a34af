fn main() {
    // `include_dir!` does not tell cargo about files that come and go.
    println!("cargo::rerun-if-changed=generated");
}
