//! Hashes and random tokens.

use std::io::{self, Read};

use ring::{digest, rand::SecureRandom};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(digest::digest(&digest::SHA256, bytes.as_ref()))
}

/// Enough of a hash to tell cache entries apart.
pub fn short(bytes: impl AsRef<[u8]>) -> String {
    sha256(bytes)[..12].to_owned()
}

pub fn sha256_of(mut reader: impl Read) -> io::Result<String> {
    let mut context = digest::Context::new(&digest::SHA256);
    let mut buffer = vec![0; 1 << 20];
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(hex::encode(context.finish())),
            length => context.update(&buffer[..length]),
        }
    }
}

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    ring::rand::SystemRandom::new().fill(&mut bytes).expect("the system supplies random bytes");
    bytes
}

pub fn token() -> String {
    hex::encode(random::<16>())
}
