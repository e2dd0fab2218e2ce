//! How the library is linked, since it lives in another program's process.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // The server's threads run our thread-local destructors, even after DROP FUNCTION.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
        // A workspace build has our stand-ins for the GPU driver, which must not shadow a real one.
        println!("cargo::rustc-link-arg-cdylib=-Wl,--exclude-libs,ALL");
    }
}
